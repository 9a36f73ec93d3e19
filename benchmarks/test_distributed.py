import pyarrow.parquet as pq
import pytest

import fastmine as fm
from benchmarks.cluster_workloads import dense_baskets, local_client


@pytest.mark.benchmark(group="maximal itemsets on Dask")
@pytest.mark.parametrize("n_workers", [1, 2])
def test_workers(benchmark, n_workers):
    baskets, options = dense_baskets(), {"min_support": 0.03, "kind": "maximal"}
    with local_client(n_workers) as client:
        found = benchmark(fm.frequent_itemsets, baskets, **options, client=client)
    assert found.to_dict() == fm.frequent_itemsets(baskets, **options).to_dict()


@pytest.mark.benchmark(group="itemsets to Parquet")
@pytest.mark.parametrize("mine", [fm.itemset_batches, fm.frequent_itemsets])
def test_to_parquet(benchmark, tmp_path, mine):
    baskets, path = dense_baskets(), tmp_path / "itemsets.parquet"
    benchmark(lambda: mine(baskets, 0.03).to_parquet(path))
    assert path.stat().st_size


@pytest.mark.benchmark(group="sequential patterns to Parquet")
@pytest.mark.parametrize("mine", [fm.sequence_batches, fm.frequent_sequences])
def test_sequences_to_parquet(benchmark, tmp_path, mine):
    sequences, path = fm.Sequences([range(19)]), tmp_path / "patterns.parquet"
    benchmark(lambda: mine(sequences, 1.0).to_parquet(path))
    assert pq.read_metadata(path).num_rows == 2**19 - 1
