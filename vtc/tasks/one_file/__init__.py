"""Runs a task that the user writes as one Python file, with `PROMPTS` and `outcomes`."""
