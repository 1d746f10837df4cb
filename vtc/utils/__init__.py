"""Holds small helpers for files, JSON, hashes and the console, which know nothing about draws."""
