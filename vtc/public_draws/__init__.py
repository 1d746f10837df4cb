"""Makes releases from other people's published draws."""
