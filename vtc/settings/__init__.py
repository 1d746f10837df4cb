"""Declares the settings of each command, and reads and checks what the user gives for them."""
