"""Itemsets and rules beside the naive reference and the peers."""

import pytest

import fastmine as fm
from benchmarks import itemset_work as work
from benchmarks.harness import in_capped_process
from tests.naive import itemsets as naive

PEER_SECONDS = 20
each_workload = pytest.mark.parametrize(("name", "min_count"), work.WORKLOADS)


@pytest.mark.parametrize(
    ("kind", "algorithm"),
    [(kind, "auto") for kind in work.TARGET]
    + [("all", a) for a in ("apriori", "eclat", "fpgrowth")],
)
@each_workload
def test_fastmine(benchmark, name, min_count, kind, algorithm):
    benchmark.group = f"{name}@{min_count} {kind}"
    options = {"min_count": min_count, "kind": kind, "algorithm": algorithm}
    sets = benchmark.pedantic(
        fm.frequent_itemsets, [work.lists(name)], options, rounds=3, warmup_rounds=1
    )
    assert sets["count"].min() >= min_count


@pytest.mark.parametrize(
    ("kind", "peer"), [(kind, peer) for kind in work.TARGET for peer in work.peers(kind)], ids=str
)
@each_workload
def test_peer(benchmark, name, min_count, kind, peer):
    pytest.importorskip(peer[0].removeprefix("py"))
    baskets, mine = work.lists(name), work.peers(kind)[peer]
    totals = in_capped_process(
        lambda: work.totals(mine(baskets, min_count), len(baskets)), PEER_SECONDS
    )
    if totals is None:
        pytest.skip(f"takes over {PEER_SECONDS} s, or too much memory")
    if totals != work.totals(
        fm.frequent_itemsets(baskets, min_count=min_count, kind=kind), len(baskets)
    ):
        pytest.skip("its result is wrong")
    benchmark.group = f"{name}@{min_count} {kind}"
    assert len(benchmark.pedantic(mine, [baskets, min_count])) == totals[0]


@pytest.mark.parametrize("mine", [work.our_rules, work.pyfim_rules])
@pytest.mark.parametrize(("name", "min_count", "confidence"), work.RULE_WORKLOADS)
def test_rules(benchmark, name, min_count, confidence, mine):
    if mine is work.pyfim_rules:
        pytest.importorskip("fim")
    benchmark.group = f"{name}@{min_count} rules"
    arguments = [work.lists(name), min_count, confidence]
    assert len(benchmark.pedantic(mine, arguments, rounds=3, warmup_rounds=1)) > 0


@pytest.mark.parametrize("who", ["fastmine", "naive"])
def test_against_naive(benchmark, who):
    baskets = list(fm.shop_baskets(3000))
    benchmark.group = "shop@30"
    sets = fm.frequent_itemsets(baskets, min_count=30)
    mine = naive.frequent if who == "naive" else fm.frequent_itemsets
    assert len(benchmark.pedantic(mine, [baskets], {"min_count": 30}, rounds=3)) == len(sets)
