"""Measures, pruning and Simpson scans, beside mining, the naive reference and mlxtend."""

import numpy as np
import pytest

import fastmine as fm
from benchmarks import measure_workloads as work
from tests.naive import measures as naive

STEPS = {
    "measures": lambda rules: rules.with_measures(work.OF_THE_TABLE),
    "non_redundant": fm.Rules.non_redundant,
    "significant": fm.Rules.significant,
    "simpson_scan": lambda rules: fm.simpson_scan(rules, np.arange(len(rules.baskets)) % 10),
}
each_workload = pytest.mark.parametrize("workload", work.WORKLOADS, ids=str)


@each_workload
@pytest.mark.parametrize("step", ["mining", *STEPS])
def test_steps(benchmark, workload, step):
    benchmark.group = f"{workload} steps"
    rules = work.mine(*workload)
    call, args = (work.mine, workload) if step == "mining" else (STEPS[step], [rules])
    assert 0 < len(benchmark.pedantic(call, args, rounds=3, warmup_rounds=1)) <= len(rules)


@each_workload
@pytest.mark.parametrize("library", ["fastmine", "mlxtend"])
def test_rules_with_measures(benchmark, workload, library):
    pytest.importorskip(library)
    benchmark.group = f"{workload} from itemsets"
    ours, mlxtend = work.from_itemsets(*workload)
    expected = ours()
    assert benchmark.pedantic(ours if library == "fastmine" else mlxtend) == expected


@pytest.mark.parametrize("way", ["fastmine", "naive"])
def test_improvement(benchmark, way):
    benchmark.group = "improvement of a few rules"
    baskets = list(fm.shop_baskets(1000))
    rules = fm.association_rules(baskets, 0.02)
    expected = rules["improvement"].tolist()
    ways = {
        "fastmine": lambda: rules["improvement"].tolist(),
        "naive": lambda: [float(naive.improvement(baskets, *rule[:2])) for rule in rules],
    }
    assert benchmark.pedantic(ways[way]) == expected
