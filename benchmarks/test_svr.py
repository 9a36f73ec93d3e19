import numpy as np
import pytest

from benchmarks.svr_workloads import ESTIMATORS, OPTIONS, friedman
from tests.naive import svr as naive


def naive_fit(X, y):
    K = naive.kernel_matrix(X, X, 1 / (X.shape[1] * X.var()))
    return naive.fit(K, y, np.full(y.size, OPTIONS["C"]), OPTIONS["epsilon"], OPTIONS["tol"])


@pytest.mark.parametrize("library", ESTIMATORS)
def test_rbf_fit(benchmark, library):
    benchmark.group = "SVR, 10,000 x 10"
    model = ESTIMATORS[library](**OPTIONS).fit(*friedman(500))
    benchmark.pedantic(model.fit, friedman(), rounds=2)


@pytest.mark.parametrize("library", [*ESTIMATORS, "naive"])
def test_small_rbf_fit(benchmark, library):
    benchmark.group = "SVR, 500 x 10"
    fit = naive_fit if library == "naive" else ESTIMATORS[library](**OPTIONS).fit
    benchmark.pedantic(fit, friedman(500), rounds=3, warmup_rounds=1)
