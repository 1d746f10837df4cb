"""Reads draws from our own files and from other tools'. docs/own-draws.md lists the formats."""

from vtc.readers._reader import Reader

__all__ = ["Reader"]
