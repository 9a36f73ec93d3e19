import pytest

import fastmine as fm
from benchmarks.reading_workloads import generated_lists, write_basket_file
from tests.naive.baskets import item_counts, split_loop


@pytest.mark.benchmark(group="integer file")
@pytest.mark.parametrize("read", [fm.read_baskets, split_loop], ids=["fastmine", "naive"])
def test_integer_file(benchmark, tmp_path, read):
    assert len(benchmark(read, write_basket_file(tmp_path / "baskets.dat", 100_000))) == 100_000


@pytest.mark.benchmark(group="lists")
@pytest.mark.parametrize("label", [int, str])
@pytest.mark.parametrize(
    "count",
    [lambda lists: fm.Transactions(lists).item_counts, lambda lists: item_counts(lists).values()],
    ids=["fastmine", "naive"],
)
def test_lists(benchmark, count, label):
    lists = [list(map(label, basket)) for basket in generated_lists()]
    assert sum(benchmark(count, lists)) == sum(map(len, lists))
