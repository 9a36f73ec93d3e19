"""Clusters and data for the benchmarks of mining on Dask."""

import contextlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import fastmine as fm

SHOP_SIZE = 250_000


@contextlib.contextmanager
def local_client(n_workers, memory_limit="auto"):
    """One-thread worker processes on loopback, with the kernels loaded."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": memory_limit}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health pages
    cluster = LocalCluster(n_workers=n_workers, threads_per_worker=1, **options)
    with cluster, Client(cluster) as client:
        for support in (0.3, 0.2):
            fm.frequent_itemsets(dense_baskets(), support, client=client)
        yield client


def dense_baskets(n_baskets=50_000):
    return fm.random_baskets(n_baskets, 200, 50, n_patterns=400, pattern_length=6)


def sparse_baskets():
    return fm.random_baskets(SHOP_SIZE, 10_000, 10, n_patterns=5000)


def write_copies(baskets, copies, folder):
    """A long table of that many copies, each basket spread over three files. Returns its bytes."""
    owners = np.arange(len(baskets)).repeat(np.diff(baskets.offsets))
    items, size = baskets.labels[baskets.items], 0
    for file in range(copies):
        copy = (file + np.arange(owners.size) % 3) % copies
        table = pa.table({"basket": copy * len(baskets) + owners, "item": items})
        pq.write_table(table, folder / f"{file}.parquet", use_dictionary=["item"])
        size += table.nbytes
    return size
