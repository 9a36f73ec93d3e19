import numpy as np
import pandas as pd
import pytest

from fastmine.regression import Baseline
from tests.estimator_checks import check_conventions


def constant(strategy, y, weights=None):
    return Baseline(strategy).fit(np.zeros((len(y), 1)), y, weights).constant_


def test_conventions():
    check_conventions(Baseline(), grid={"strategy": ["mean", "median", "mode"]})


@pytest.mark.parametrize(("strategy", "expected"), [("mean", 4), ("median", 2.5), ("mode", 1)])
def test_strategies_ignore_what_the_table_holds(strategy, expected):
    table = pd.DataFrame({"town": ["a", None, "b", "c", "d", "e"]})
    model = Baseline(strategy).fit(table, [1, 1, 2, 3, 3, 14])
    assert model.predict(table[:2]) == pytest.approx([expected] * 2)
    assert model.to_text() == f"y = {expected}"


@pytest.mark.parametrize("strategy", ["mean", "median", "mode"])
def test_weights_act_as_repeats(strategy):
    rng = np.random.default_rng(0)
    summary = {"mean": np.mean, "median": np.median, "mode": lambda y: np.bincount(y).argmax()}
    for _ in range(40):
        y, counts = rng.integers(0, 9, 6), rng.integers(0, 3, 6) + np.eye(6, dtype=int)[0]
        assert constant(strategy, y, counts) == pytest.approx(summary[strategy](y.repeat(counts)))


def test_rounding_moves_neither_mean_nor_median():
    assert constant("mean", [0.1] * 7) == 0.1
    assert constant("median", np.arange(10), 0.1) == 4.5


def test_unknown_strategy():
    with pytest.raises(ValueError, match="'mean', 'median', 'mode'"):
        constant("average", [1.0])
