"""Other people's published draws, made into releases."""
