"""Deterministic text search, which two tasks share."""
