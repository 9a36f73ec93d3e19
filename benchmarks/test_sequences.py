import pytest

import fastmine as fm
from benchmarks.sequence_workloads import names, with_effspm, with_prefixspan, workload
from tests.naive import sequences as naive

MINERS = {
    "fastmine": lambda lists, count: len(fm.frequent_sequences(lists, min_count=count)),
    "naive": lambda lists, count: len(
        naive.all_frequent(naive.by_position([[x] for x in row] for row in lists), count)
    ),
    "prefixspan": with_prefixspan,
    "effspm": with_effspm,
}


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("name", names())
def test_kinds(benchmark, name, kind):
    benchmark.group = f"sequences: {name}"
    lists, count = workload(name)
    data = fm.Sequences(lists)
    assert (
        benchmark(fm.frequent_sequences, data, min_count=count, kind=kind)["count"].min() >= count
    )


@pytest.mark.benchmark(group="sequences: small enough for every miner")
@pytest.mark.parametrize("miner", MINERS)
def test_miners(benchmark, miner):
    if miner in ("prefixspan", "effspm"):
        pytest.importorskip(miner)
    lists = [[item + 1 for (item,) in events] for events in fm.random_sequences(1000, 30, 8)]
    expected = MINERS["fastmine"](lists, 30)
    found = benchmark.pedantic(MINERS[miner], (lists, 30), rounds=3)
    assert found == expected or (miner == "effspm" and found > 0)  # it misses some patterns
