"""The generate stage: draws from a model through Inspect AI, or from a baseline."""
