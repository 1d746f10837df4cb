"""Scores draws, by spreading each task's scorer over the cores."""
