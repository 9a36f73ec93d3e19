"""The miners' view of data that is on a cluster. It needs no Dask, so neither do saved results."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastmine._runtime.arrays import Array, Longs
from fastmine.data.events import Events


class Remote:
    """Baskets or sequences of which only the number, the labels and their counts are here."""

    def __init__(self, noun: str, size: int, labels: Array, item_counts: Longs) -> None:
        self._noun = noun
        self._size = size
        self._labels = labels
        self._item_counts = item_counts

    @property
    def labels(self) -> Array:
        """The distinct items, sorted."""
        return self._labels.copy()

    @property
    def item_counts(self) -> Longs:
        """The number of baskets or sequences that hold each of `labels`."""
        return self._item_counts.copy()

    @property
    def _events(self) -> Events:
        no_runs = np.zeros(1, np.int64)
        return Events(no_runs, no_runs, np.empty(0, np.int32), self._labels)

    def _on_cluster(self, client: Any = None) -> Any:
        """The object that searches and counts in the data."""
        raise ValueError(
            f"this needs the {self._noun}, which stayed on a Dask cluster that is now out of "
            "reach: do it before closing the client or pickling the result, or mine again"
        )

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        raise not_here(self._noun)

    def __repr__(self) -> str:
        return f"<{self._size:,} {self._noun} of {self._labels.size:,} items, read on Dask>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Remote, (self._noun, self._size, self._labels, self._item_counts)


def not_here(noun: str) -> ValueError:
    return ValueError(
        f"this needs the {noun} in memory, but they are on Dask: compute() the frame or bag first"
    )


def locate(data: Any, client: Any, kind: type) -> tuple[Any, Any]:
    """The data for a result to keep, and the data to search: a copy on the cluster, if one is used.

    `kind` is `Transactions` or `Sequences`.
    """
    is_remote = hasattr(type(data), "__dask_graph__") or hasattr(type(data), "_on_cluster")
    if not is_remote:
        data = kind(data)
        if client is None:
            return data, data
    from fastmine.distributed import spread

    held = spread(data, client, kind)
    return held if is_remote else data, held
