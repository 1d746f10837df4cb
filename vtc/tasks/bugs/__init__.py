"""Bug finding: the share of a problem's bug classes that written test inputs expose."""
