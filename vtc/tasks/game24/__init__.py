"""The Game of 24 is the task that scores the public draws of `vtc fetch game24`."""
