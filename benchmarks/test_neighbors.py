import pytest

from benchmarks.neighbor_workloads import (
    LOCAL_K,
    SEARCHERS,
    SEARCHES,
    SMOOTHERS,
    K,
    local_data,
    runs_in_time,
    search_data,
)
from tests.naive import neighbors as naive


@pytest.mark.parametrize("library", SEARCHERS)
@pytest.mark.parametrize("search", SEARCHES, ids=str)
def test_build_and_query(benchmark, search, library):
    if library == "pykdtree":
        pytest.importorskip(library)
    if not runs_in_time(library, search):
        pytest.skip("a kd-tree takes far longer than brute force on so many columns")
    benchmark.group = f"neighbours {search}"
    benchmark.pedantic(SEARCHERS[library], search_data(*search), rounds=3, warmup_rounds=1)


@pytest.mark.parametrize(
    "search",
    [SEARCHERS["fastmine"], lambda X, Q: naive.nearest(X, Q, K)],
    ids=["fastmine", "naive"],
)
def test_small_search(benchmark, search):
    benchmark.group = "neighbours, 10,000 x 3"
    benchmark.pedantic(search, search_data("uniform", 10_000, 3, 500), rounds=3, warmup_rounds=1)


@pytest.mark.parametrize("library", [*SMOOTHERS, "naive"])
def test_local_regression(benchmark, library):
    if library == "statsmodels":
        pytest.importorskip(library)
    benchmark.group = "local regression"
    if library == "naive":
        x, y = local_data()
        benchmark.pedantic(naive.local_regression, (x[:, None], y, x[:, None], LOCAL_K, 1))
    else:
        benchmark.pedantic(SMOOTHERS[library], local_data(), rounds=3, warmup_rounds=1)
