"""Bug finding measures the share of a problem's bug classes that test inputs expose."""
