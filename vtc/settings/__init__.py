"""Each command's settings, checked and typed."""
