"""A search whose itemsets are spelled out a batch at a time."""

from collections.abc import Iterator

import numpy as np

from fastmine._kernels.itemsets.walk import HEADER
from fastmine._runtime.arrays import Ints
from fastmine._runtime.pool import run_tasks, stop_flag
from fastmine.patterns.engines.depth_first import Piece, measured, spell_out
from fastmine.patterns.engines.mining import prepare_walkers
from fastmine.patterns.engines.plan import Found, Plan


def found_in_batches(plan: Plan, size: int) -> Iterator[Found]:
    """The itemsets of a plan, at most `size` at a time."""
    stop = stop_flag()
    logs = prepare_walkers(plan, "auto", 1)().logs(plan.roots, stop)
    pieces: list[Piece] = []
    rows = int(plan.required_is_result)
    # The kernel runs on another thread, which leaves this one free for Ctrl-C.
    while (log := run_tasks(lambda _: next(logs, None), [0], 1, stop=stop)[0]) is not None:
        for piece in _cut(plan, log.copy(), size):
            if rows + piece.rows > size:
                yield spell_out(plan, pieces, 1)
                plan, pieces, rows = plan._replace(required_is_result=False), [], 0
            pieces.append(piece)
            rows += piece.rows
    if rows:
        yield spell_out(plan, pieces, 1)


def _cut(plan: Plan, log: Ints, size: int) -> Iterator[Piece]:
    """Pieces of at most `size` itemsets, which together have those of the log."""
    if (whole := measured(plan, log)).rows <= size:
        yield whole
        return
    pending = [_lone_records(log)]
    while pending:
        records = pending.pop()
        piece = measured(plan, np.concatenate(records))
        if piece.rows > size:
            middle = len(records) // 2
            pending += [records[middle:], records[:middle]] if middle else _halves(records[0])
        elif piece.rows:
            yield piece


def _lone_records(log: Ints) -> list[Ints]:
    """The records of a log, each with its whole path instead of its change from the last."""
    values, records, at = log.tolist(), [], 0
    path: list[int] = []
    while at < len(values):
        count, length, optional, kept = values[at : at + HEADER]
        at += HEADER + length - kept
        path[kept:] = values[at - length + kept : at]
        records.append(np.array([count, length, optional, 0, *path], np.int32))
    return records


def _halves(record: Ints) -> list[list[Ints]]:
    """The record without one of its optional items, and with that item fixed."""
    place = np.flatnonzero(record < 0)[-1]
    without, fixed = np.delete(record, place), record.copy()
    without[1:3] -= 1
    fixed[2] -= 1
    fixed[place] = ~fixed[place]
    return [[without], [fixed]]
