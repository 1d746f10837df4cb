"""Holds the tasks. `interface` is what each one implements, and `registry` finds them."""
