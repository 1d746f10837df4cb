"""Defines draws, scored draws and editions, and how they are stored."""
