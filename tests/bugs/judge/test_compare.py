import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtc.tasks.bugs.judge import Limits, same_output

TOKENS = st.lists(st.text("0123456789.-+eEaN", min_size=1, max_size=8).map(str.encode), max_size=4)


@pytest.mark.parametrize(
    ("left", "right", "same"),
    [
        (b"1 2\n3\n", b"  1\t2 3\r\n\n", True),
        (b"", b"\n", True),
        (b"1 2", b"12", False),
        (b"1", b"1 1", False),
        (b"YES", b"Yes", False),
        (b"1000000007", b"1000000008", False),
        (b"0011", b"11", False),
        (b"0.333333", b"0.3333333333", True),
        (b"0.000001", b"0.000002", True),
        (b"0.000001", b"0.0000021", False),
        (b"1000000.5", b"1000001.25", True),
        (b"1000000.5", b"1000002.5", False),
        (b"2", b"2.0000001", True),
        (b"0.0", b"-0.000", True),
        (b"1e-07", b"0.0", True),
        (b"1000000007", b"1e+09", False),
        (b"1000000007", b"1000000008.0", False),
        (b"9007199254740993", b"9007199254740992.0", False),
        (b"0e12", b"0e13", False),
        (b"nan", b"0.5", False),
        (b"inf", b"1e+999", False),
        (b"1_0.0", b"10.0", False),
        (b"\xff", b"\xfe", False),
        pytest.param(b"9" * 5000 + b".0", b"8" * 5000 + b".0", False, id="beyond a float"),
    ],
)
def test_examples(left, right, same):
    assert same_output(left, right) is same
    assert same_output(right, left) is same


@given(st.integers(), st.integers(-3, 3))
def test_integers_are_exact(number, change):
    assert same_output(b"%d" % number, b"%d\n" % (number + change)) == (change == 0)


@given(st.floats(-1e12, 1e12))
def test_decimals_are_within_the_tolerance(number):
    assert same_output(b"%.7f" % number, b"%.9e" % number)
    assert not same_output(b"%.9f" % number, b"%.9f" % (number + 2e-6 * max(1, abs(number))))


@given(TOKENS, TOKENS)
def test_order_and_spacing_do_not_matter(left, right):
    assert same_output(b" ".join(left), b"\n".join(right)) == same_output(
        b" \t".join(right), b"\r\n".join(left)
    )


@pytest.mark.parametrize(("stated", "seconds"), [(1, 2), (2.5, 3.5), (10, 6), (None, 6)])
def test_limits_follow_the_paper(stated, seconds):
    assert Limits.for_problem(stated, 1000) == Limits(seconds, 1000)


@pytest.mark.parametrize("values", [(0, 1), (float("nan"), 1), (float("inf"), 1), (1, -1)])
def test_meaningless_limits_are_refused(values):
    with pytest.raises(ValueError, match="positive"):
        Limits(*values)
