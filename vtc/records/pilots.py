"""Chooses and recognises pilots, which are runs on a random sample of a larger run's instances."""

from collections.abc import Collection, Set
from fractions import Fraction
from math import ceil

from vtc.utils.fingerprint import fingerprint

Limit = int | str  # a number of instances, or a share of them such as "25%"


def sample_size(limit: Limit | None, whole: int) -> int:
    """Returns how many of a whole run's instances `limit=` keeps."""
    if isinstance(limit, str):
        return ceil(Fraction(limit.removesuffix("%")) * whole / 100)
    return min(whole, limit or whole)


def sample(task: str, instances: Collection[str], size: int) -> set[str]:
    """Returns the instances of a pilot. A larger pilot has all that a smaller one has."""
    return set(sorted(instances, key=lambda name: fingerprint([task, name]))[:size])


def is_smaller_pilot(ours: Set[str], pilot_of: int, theirs: Set[str]) -> bool:
    """Tells whether draws lack some of another run's instances only because they are a pilot.

    `pilot_of` is the number of instances that their own run was to have.
    """
    return ours < theirs and len(ours) < pilot_of
