"""Differential diagnosis: the share of a case's target concepts that differentials recover."""
