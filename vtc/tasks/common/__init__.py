"""Holds what several tasks share, such as BM25 search."""
