"""`load()` turns any file, folder, release or DataFrame into one table of draws.

A format's reader only maps that format to columns of text (`source`). Which columns are read
(`column_names`), what each row earned (`rows`, `outcomes`), and what duplicate or missing draws
mean (`conflicts`, `missing_draws`) are decided once, for all formats.
"""

from vtc.readers.inputs import Data
from vtc.readers.loading import load, load_each, load_replies
from vtc.readers.table import DrawTable

__all__ = ["Data", "DrawTable", "load", "load_each", "load_replies"]
