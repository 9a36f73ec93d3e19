"""Data that workers hold, and how a search over it is cut into shards by first item."""

import functools
import heapq
import math
import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from fastmine._runtime.arrays import Array, Floats, Longs
from fastmine.data.limits import MAX_BASKETS, check_limit
from fastmine.distributed.parts import Census
from fastmine.distributed.tasks import Graph, cancelled_on_error, results
from fastmine.patterns.remote import Remote

SHARDS_A_THREAD = 6
# Finer shards leave workers less idle at the end, and cost little where there is little to send.
SMALL_ITEMS, MOST_FINER = 4_000_000, 2
MOST_ROOM = 2 << 30
# The rest of a thread's memory is for the libraries, and for the data that Dask has yet to spill.
ROOM_SHARE = 0.25


class Spread(Remote):
    """Parts on the workers of a client, which keep them for as long as this object lives."""

    noun: ClassVar[str]
    bytes_an_item: ClassVar[int]  # that a search takes, at its peak

    def __init__(self, client: Any, parts: list[Any], labels: Array) -> None:
        graph, count = Graph(), operator.methodcaller("census", labels.size)
        counted = [graph.add("count", count, part) for part in parts]
        with cancelled_on_error(client, parts):
            total = graph.start(client, [graph.reduce("add", Census.total, counted)])
            (census,) = results(client, total)
        check_limit(census.size, MAX_BASKETS, self.noun)
        super().__init__(self.noun, census.size, labels, census.counts.astype(np.int64))
        self._client, self._parts, self._volumes = client, parts, census.volumes

    @property
    def _is_live(self) -> bool:
        is_open = self._client.status not in ("closing", "closed")
        return is_open and not any(part.cancelled() for part in self._parts)

    def _on_cluster(self, client: Any = None) -> Any:
        if not self._is_live:
            super()._on_cluster()
        if client not in (None, self._client):
            raise ValueError(f"another client holds these {self.noun}: pass the frame or bag")
        return self

    def _map(self, name: str, function: Callable[[Any], Any]) -> list[Any]:
        graph = Graph()
        return graph.start(self._client, [graph.add(name, function, part) for part in self._parts])

    def _room(self) -> float:
        """The bytes that one task may plan on."""
        workers = self._client.scheduler_info()["workers"].values()
        limits = [w["memory_limit"] / w["nthreads"] for w in workers if w["memory_limit"]]
        return min([MOST_ROOM, *(ROOM_SHARE * limit for limit in limits)])

    def _shards(
        self, roots: Longs, kept: Longs, min_count: int, sent: Any = 1.0, tried: Any = 1.0
    ) -> list[Longs]:
        """Group the roots, by position.

        Of the `kept` items around a root, the share `sent` goes with it, and `tried` may extend it.
        """
        if not roots.size:
            return []
        counts, in_search = self._item_counts[roots], self._item_counts[kept].sum()
        partners = (self._volumes[roots] / counts - 1) * in_search / self._item_counts.sum()
        sizes = counts * (sent * partners + 3)  # a record's own bookkeeping weighs about two items
        # Longer records widen the search, and room above the threshold deepens it.
        lengths = 1 + tried * partners
        work = counts * (lengths + 2) * lengths * np.log2(2 * counts / min_count)
        steps = SHARDS_A_THREAD * max(1, sum(self._client.nthreads().values()))
        steps *= int(np.clip(SMALL_ITEMS // in_search, 1, MOST_FINER))
        number, most = steps, max(self._room() / self.bytes_an_item, sizes.max())
        if in_search + 2 * len(self) > most:
            number = max(steps, math.ceil(sizes.sum() / most + steps / 2))
        # The last shards shrink step by step, so that the workers finish together.
        shares = np.minimum(np.arange(number, 0, -1), steps)
        return dealt(work / work.sum() + sizes / sizes.sum(), shares)

    def _exchange(
        self, shards: list[Any], project: Callable[..., list[Any]], search: Callable[..., Any]
    ) -> list[Any]:
        """Futures of `search(shard, *pieces)`, where `project(shards, part)` cuts the pieces."""
        graph, searches = Graph(), []
        # With as many shards at a time as there are parts, a part's pieces are as large as a shard.
        part_bytes = self.bytes_an_item * (1 + self._item_counts.sum() / len(self._parts))
        at_once = max(len(self._parts), SHARDS_A_THREAD, int(self._room() / part_bytes))
        for first in range(0, len(shards), at_once):
            some, pieces = shards[first : first + at_once], []
            pickers = list(map(operator.itemgetter, range(len(some))))
            for part in self._parts:
                cut = graph.add("project", functools.partial(project, some), part)
                pieces.append([graph.add("piece", pick, cut) for pick in pickers])
            # Earlier searches cannot wait in the queue: later pieces would pile up before them.
            is_last = first + at_once >= len(shards)
            for shard, *own in zip(some, *pieces, strict=True):
                task = functools.partial(search, shard)
                searches.append(graph.add("search", task, *own, queued=is_last))
        return graph.start(self._client, searches, in_order=True)


def dealt(weights: Floats, shares: Array) -> list[Longs]:
    """Groups of positions with these shares of the weight: the heaviest next, to the emptiest."""
    rooms = (shares * weights.sum() / shares.sum()).tolist()
    loads = sorted((-room, group) for group, room in enumerate(rooms))
    groups: list[list[int]] = [[] for _ in loads]
    for position in np.argsort(-weights, kind="stable").tolist():
        load, group = loads[0]
        groups[group].append(position)
        heapq.heapreplace(loads, (load + float(weights[position]), group))
    return [np.sort(group) for group in groups if group]
