"""Shows tables and figures, for people and for programs."""
