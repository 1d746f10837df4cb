"""The Game of 24, which scores the public draws of `vtc fetch game24`."""
