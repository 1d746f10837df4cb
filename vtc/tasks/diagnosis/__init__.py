"""Differential diagnosis measures the share of a case's target concepts that are found."""
