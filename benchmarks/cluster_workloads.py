"""Clusters and data for the benchmarks of mining on Dask."""

import contextlib
import shutil

import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import fastmine as fm

SHOP_SIZE = 250_000
QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}


@contextlib.contextmanager
def local_client(n_workers, memory_limit="auto", settings=None):
    """One-thread worker processes on loopback, with the kernels loaded."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": memory_limit}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health pages
    with dask.config.set(settings or {}):
        cluster = LocalCluster(n_workers=n_workers, threads_per_worker=1, **options)
    with cluster, Client(cluster) as client:
        for support in (0.3, 0.2):
            fm.frequent_itemsets(dense_baskets(), support, client=client)
            fm.count_itemsets(dense_baskets(), support, client=client)
        yield client


def dense_baskets(n_baskets=50_000):
    return fm.random_baskets(n_baskets, 200, 50, n_patterns=400, pattern_length=6)


def sparse_baskets():
    return fm.random_baskets(SHOP_SIZE, 10_000, 10, n_patterns=5000)


def write_copies(baskets, copies, folder):
    """That many Parquet files with a column of lists. Returns their bytes in memory."""
    lists = pa.ListArray.from_arrays(baskets.offsets, baskets.labels[baskets.items])
    pq.write_table(pa.table({"items": lists}), folder / "0.parquet")
    for copy in range(1, copies):
        shutil.copy(folder / "0.parquet", folder / f"{copy}.parquet")
    return copies * lists.nbytes


def write_long_copies(baskets, copies, folder):
    """Likewise with an item a row, and each basket's rows in different files."""
    owners = np.arange(len(baskets)).repeat(np.diff(baskets.offsets))
    items, rows = baskets.labels[baskets.items], np.arange(owners.size)
    for file in range(copies):
        table = pa.table({"id": owners + len(baskets) * ((rows + file) % copies), "items": items})
        pq.write_table(table, folder / f"{file}.parquet", use_dictionary=["items"])
    return copies * table.nbytes
