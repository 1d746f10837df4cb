from fractions import Fraction
from itertools import combinations
from math import comb, prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtc import stats

OUTCOMES = "abcde"
draws_of = st.lists(st.sets(st.sampled_from(OUTCOMES)), min_size=1, max_size=8)
weights_of = st.fixed_dictionaries(dict.fromkeys(OUTCOMES, st.floats(0, 10)))


def estimate(draws, weights, k):
    counts = [(sum(name in draw for draw in draws), weight) for name, weight in weights.items()]
    return sum(w * stats.inclusion_probability(len(draws), hits, k) for hits, w in counts)


@given(draws_of, weights_of)
def test_equation_3_is_the_mean_over_all_subsets(draws, weights):
    for k in range(1, len(draws) + 1):
        unions = [set().union(*subset) for subset in combinations(draws, k)]
        brute = np.mean([sum(weights[name] for name in union) for union in unions])
        assert estimate(draws, weights, k) == pytest.approx(brute, rel=1e-12, abs=1e-300)


@given(st.integers(1, 200).flatmap(lambda n: st.tuples(*[st.integers(1, n)] * 2, st.just(n))))
def test_one_outcome_gives_pass_at_k(numbers):
    correct, k, n = numbers
    # The product form of Chen et al. (2021).
    fails = 0 if n - correct < k else prod(1 - k / i for i in range(n - correct + 1, n + 1))
    assert stats.inclusion_probability(n, correct, k) == pytest.approx(1 - fails, rel=1e-12)


@pytest.mark.parametrize("k", [1, 2, 20, 600, 5000, 9999, 10_000])
@pytest.mark.parametrize("hits", [0, 1, 3, 41, 80, 81, 600, 700, 5000, 10_000])
def test_ten_thousand_draws_give_the_nearest_float(hits, k):
    exact = 1 - Fraction(comb(10_000 - hits, k), comb(10_000, k))
    assert stats.inclusion_probability(10_000, hits, k) == float(exact)


def test_bootstrap_equals_a_plain_loop():
    values = np.random.default_rng(1).random((30, 2))
    random = np.random.RandomState(7)
    means = [values[random.randint(30, size=30, dtype=np.int64)].mean(axis=0) for _ in range(500)]
    found = stats.bootstrap_interval(values, resamples=500, seed=7)
    assert np.allclose(found, np.percentile(means, [2.5, 97.5], axis=0), rtol=1e-12)


def test_bootstrap_is_near_the_normal_interval_for_many_instances():
    values = np.random.default_rng(2).normal(size=(2000, 1))
    low, high = stats.bootstrap_interval(values, resamples=5000, seed=0)
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 2000**0.5, rel=0.05)


def test_equal_instances_give_an_interval_of_no_width():
    low, high = stats.bootstrap_interval(np.full((7, 1), 0.1), resamples=100, seed=0)
    assert low == high == 0.1


def test_resamples_of_many_columns_come_in_small_blocks_and_are_the_same():
    values = np.random.RandomState(0).rand(20, 4000)
    blocks = list(stats.resample(values, resamples=1000, seed=0))
    (whole,) = stats.resample(values[:, :3], resamples=1000, seed=0)
    assert max(block.nbytes for block in blocks) < 10e6
    assert np.abs(np.vstack(blocks)[:, :3] - whole).max() < 1e-12
