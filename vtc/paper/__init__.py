"""All that is about the paper: its printed tables, its exhibits, its claims and their audit."""
