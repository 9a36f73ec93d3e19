"""Sequential patterns on a cluster. A shard is some first items, and the sequences holding them."""

import functools
from typing import Any

import numpy as np

from fastmine._kernels.sequences.stacks import COUNT
from fastmine._runtime.arrays import Bools, Ints, Longs
from fastmine.data.time_limits import TimeLimits, time_limits
from fastmine.distributed.parts import SequencePart, joined
from fastmine.distributed.shards import Spread
from fastmine.distributed.tasks import results, until_cancelled
from fastmine.patterns.limits import Budget, TooManyPatterns
from fastmine.patterns.sequential.search import NO_ROWS, Query, find_nodes, kept_items, node_limit
from fastmine.results.columns import offsets_of


class SpreadSequences(Spread):
    noun = "sequences"
    bytes_an_item = 80

    def time_limits(self, *given: Any) -> TimeLimits:
        """Those of the limits that rule out a match in some part."""
        if all(limit is None for limit in given):
            return TimeLimits()
        futures = self._map("limits", functools.partial(_limits_in, self._labels.size, given))
        by_limit = zip(*results(self._client, futures, check=_raise_errors), strict=True)
        return TimeLimits(*(next((x for x in each if x is not None), None) for each in by_limit))

    def find_nodes(self, query: Query) -> Ints:
        kept = kept_items(self._item_counts, query)
        codes = np.flatnonzero(kept)
        shards = [codes[group] for group in self._shards(codes, codes, query.min_count)]
        search = functools.partial(_nodes_of, kept.size, query._replace(threads=1, progress=False))
        futures = self._exchange(shards, functools.partial(project, kept), search)
        budget = Budget(*node_limit(query), 0)

        def check(rows: Any) -> None:
            _raise_errors(rows)
            budget.spend(int(np.count_nonzero(rows[:, COUNT])), 0)

        title = "sequences" if query.progress else None
        return np.concatenate([NO_ROWS, *results(self._client, futures, title, check)])


def project(kept: Bools, shards: list[Longs], part: SequencePart) -> list[SequencePart]:
    """What each shard needs of a part. Events that lose their items stay, to keep the time."""
    is_kept = kept[part.items]
    event_sizes = np.diff(offsets_of(is_kept)[offsets_of(part.event_sizes)])
    part = part._replace(event_sizes=event_sizes, items=part.items[is_kept])
    events = part.opened(kept.size)._events
    lengths = np.diff(events.event_offsets[events.sequence_offsets])
    owners = np.arange(lengths.size, dtype=np.int32).repeat(lengths)

    def piece(first_items: Longs) -> SequencePart:
        is_held = np.zeros(lengths.size, bool)
        is_held[owners[np.isin(events.items, first_items, kind="table")]] = True
        return SequencePart.of(events.take(np.flatnonzero(is_held)))

    return list(map(piece, shards))


# A refusal comes back as a value, since a worker logs what is raised as a failure.


def _nodes_of(n_labels: int, query: Query, first_items: Longs, *pieces: SequencePart) -> Any:
    sequences = joined(pieces).opened(n_labels)
    try:
        return until_cancelled(functools.partial(find_nodes, sequences, query, first_items))
    except TooManyPatterns as error:
        return error


def _limits_in(n_labels: int, given: tuple[Any, ...], part: SequencePart) -> Any:
    try:
        return time_limits(part.opened(n_labels)._events, *given)
    except (TypeError, ValueError) as error:
        return error


def _raise_errors(result: Any) -> None:
    if isinstance(result, Exception):
        raise result
