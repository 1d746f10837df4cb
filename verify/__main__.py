"""Runs this suite with `vtc verify`'s settings: `python verify [release=DIR] [pytest options]`."""

import sys
from pathlib import Path

import pytest

# The container always rescores, so the flag that asks for it is welcome and changes nothing.
arguments = [
    f"--setting={each}" if "=" in each and not each.startswith("-") else each
    for each in sys.argv[1:]
    if each != "--rescore"
]
sys.exit(pytest.main([str(Path(__file__).parent), "-v", "-p", "no:cacheprovider", *arguments]))
