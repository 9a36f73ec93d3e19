import numpy as np
import pytest

from benchmarks.isotonic_workloads import ESTIMATORS, POOLERS, SEQUENCES, points, sequence
from tests.naive import isotonic as naive

WITH_NAIVE = {**POOLERS, "naive": lambda y: naive.stack(y, np.ones(y.size))}


@pytest.mark.parametrize("library", POOLERS)
@pytest.mark.parametrize("name", SEQUENCES)
def test_pava(benchmark, name, library):
    benchmark.group = f"pava, {name}"
    benchmark.pedantic(POOLERS[library], (sequence(name),), rounds=5, warmup_rounds=1)


@pytest.mark.parametrize("library", WITH_NAIVE)
def test_small_pava(benchmark, library):
    benchmark.group = "pava, 100,000 points"
    y = sequence("noisy line", 100_000)
    benchmark.pedantic(WITH_NAIVE[library], (y,), rounds=5, warmup_rounds=1)


@pytest.mark.parametrize("library", ESTIMATORS)
def test_fit(benchmark, library):
    benchmark.group = "IsotonicRegression.fit"
    benchmark.pedantic(ESTIMATORS[library]().fit, points(), rounds=5, warmup_rounds=1)
