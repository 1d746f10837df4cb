"""Holds all that is about the paper: its printed tables, exhibits, claims and their audit."""
