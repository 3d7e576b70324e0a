import itertools
import random
from fractions import Fraction

import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from mulligan.experiments.analysis import stats


@given(st.integers(0, 300), st.integers(1, 300))
def test_wilson_and_mcnemar_agree_with_scipy(a, b):
    reference = scipy.stats.binomtest(a, a + b)
    assert stats.wilson(a, a + b) == pytest.approx(list(reference.proportion_ci(method="wilson")))
    differences = [Fraction(1)] * a + [Fraction(-1)] * b + [Fraction(0)] * 5
    assert stats.sign_flip(differences) == pytest.approx(reference.pvalue)


@given(st.lists(st.fractions(-1, 1, max_denominator=4), max_size=8))
def test_the_sign_flip_test_equals_trying_every_sign(differences):
    sums = [sum(signed) for signed in itertools.product(*((d, -d) for d in differences))]
    as_large = sum(abs(total) >= abs(sum(differences)) for total in sums)
    assert stats.sign_flip(differences) == pytest.approx(as_large / len(sums))


def test_holm():
    assert stats.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize(("tasks", "ahead", "behind"), [(20, 0.2, 0.02), (134, 0.1, 0.1)])
def test_the_paired_interval_holds_the_truth_95_times_in_100(tasks, ahead, behind):
    rng, weights = random.Random(0), [ahead, behind, 1 - ahead - behind]
    intervals = [
        stats.paired_interval(rng.choices([1, -1, 0], weights, k=tasks)) for _ in range(999)
    ]
    assert 0.93 < sum(low <= ahead - behind <= high for low, high in intervals) / 999 < 0.99


def test_copies_of_a_task_do_not_narrow_an_interval():
    once = stats.ratio_interval([(1, 1)] * 10 + [(0, 1)] * 90)
    assert stats.ratio_interval([(50, 50)] * 10 + [(0, 50)] * 90) == pytest.approx(once)
    assert once == pytest.approx(stats.wilson(10, 100), abs=0.002)
    assert stats.ratio_interval([(0, 50)] * 10) == stats.wilson(0, 10)
    assert stats.ratio_interval([]) is None
