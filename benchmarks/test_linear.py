"""Linear models beside their peers, and on small data beside the naive references."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmarks.linear_workloads import GAP, THREADS, WORKLOADS, make_data, our_path, path_alphas
from fastmine.regression import ForwardSelection, LinearRegression
from tests.naive.linear import descent_path, exact_ridge, forward_selection

NAIVE = {
    "lasso_path": {
        "fastmine": our_path,
        "naive": lambda X, y: descent_path(X, y, path_alphas(X, y), GAP * np.mean(y**2)),
    },
    "least_squares": {"fastmine": LinearRegression().fit, "naive": exact_ridge},
    "forward": {
        "fastmine": ForwardSelection(10).fit,
        "naive": lambda X, y: forward_selection(X, y, 10),
    },
}


@pytest.mark.parametrize(
    ("work", "solver"), [(work, solver) for work in WORKLOADS for solver in WORKLOADS[work].calls]
)
def test_beside_peers(benchmark, work, solver):
    benchmark.group = f"linear: {work}"
    (X, y), call = WORKLOADS[work].data(), WORKLOADS[work].calls[solver]
    call(X[:100, :20].copy("K"), y[:100])
    with threadpool_limits(THREADS):
        benchmark.pedantic(call, (X, y), rounds=5 if solver == "fastmine" else 1)


@pytest.mark.parametrize("solver", ["fastmine", "naive"])
@pytest.mark.parametrize("work", NAIVE)
def test_beside_naive(benchmark, work, solver):
    benchmark.group = f"linear: {work}, 200 × 16"
    benchmark.pedantic(NAIVE[work][solver], make_data(200, 16), rounds=3, warmup_rounds=1)
