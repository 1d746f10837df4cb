"""Tells whether two outputs give the same answer."""

import decimal
import re
from decimal import Decimal

TOLERANCE = Decimal("1e-6")
INTEGER = re.compile(rb"[+-]?\d+")
# printf and cout always sign an exponent. Without a sign, "0e12" is more likely a string.
NUMBER = re.compile(rb"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]\d{1,3})?")


def same_output(expected: bytes, actual: bytes) -> bool:
    """Compares two outputs word by word, with a tolerance for decimals. It is symmetric."""
    if expected == actual:
        return True
    left, right = expected.split(), actual.split()
    if len(left) != len(right):
        return False
    return left == right or all(a == b or _close(a, b) for a, b in zip(left, right, strict=True))


def _close(left: bytes, right: bytes) -> bool:
    if not (NUMBER.fullmatch(left) and NUMBER.fullmatch(right)):
        return False
    integers = sum(INTEGER.fullmatch(token) is not None for token in (left, right))
    if integers == 2:
        return False
    # Decimal, because floats cannot tell large neighbours apart and blur the boundary.
    with decimal.localcontext(decimal.Context(prec=60, Emax=decimal.MAX_EMAX, traps=[])):
        a, b = Decimal(left.decode()), Decimal(right.decode())
        # cout prints 2.0 as "2", so an integer may meet a decimal. But 1e+09 is not 1000000007.
        scale = Decimal(1) if integers else max(Decimal(1), abs(a), abs(b))
        return abs(a - b) <= TOLERANCE * scale
