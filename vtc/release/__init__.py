"""Releases: draws, scores and results frozen with their provenance, and their checks."""
