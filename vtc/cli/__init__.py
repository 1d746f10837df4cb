"""Turns a command line into a call of `vtc.api`, and prints the result."""
