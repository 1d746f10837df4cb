"""Draws from a model through Inspect AI, or from a baseline."""
