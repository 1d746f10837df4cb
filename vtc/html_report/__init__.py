"""Writes the HTML report, which shows both general results and the paper's exhibits."""
