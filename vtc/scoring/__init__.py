"""The score stage: spreads each task's scorer over the cores."""
