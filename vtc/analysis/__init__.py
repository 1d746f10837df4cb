"""Turns scored draws into numbers. Nothing here needs a task toolchain or a raw reply."""
