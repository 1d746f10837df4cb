"""Draws, scored draws and editions, and their files."""
