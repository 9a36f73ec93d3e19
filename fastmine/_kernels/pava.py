"""Pool adjacent violators (Ayer et al., 1955): the nearest non-decreasing sequence.

The usual stack is bound by mispredicted branches. Violators may be pooled in any order, so each
chunk first has its falling runs pooled in passes without branches, and few blocks reach the stack.
Points that pool with no other are never stored, so sorted stretches cost only a look.
"""

from typing import NamedTuple

import numpy as np

from fastmine._runtime.arrays import Floats, Longs
from fastmine._runtime.kernel import kernel

CHUNK = 2048
WORTH_A_PASS = 32


class Blocks(NamedTuple):
    """Runs of consecutive points that share one fitted value."""

    mean: Floats
    weight: Floats
    end: Longs  # one past the run's last point


class Pools(NamedTuple):
    """The blocks of two or more points. A point in none of them keeps its own value."""

    mean: Floats
    weight: Floats
    start: Longs
    end: Longs


class Points(NamedTuple):
    y: Floats
    weights: Floats  # positive, or empty for all 1


@kernel(inline=True)
def _clamp(value: float, low: float, high: float) -> float:
    """Hold a pooled mean between its parts, so that lone and equal values come back exactly."""
    value = value if value > low else low
    return value if value < high else high


@kernel(inline=True, reassociate=True)
def _sum_falling_runs(blocks: Blocks, count: int, runs: Blocks) -> int:
    """Store each run's weighted sum, weight and end among `blocks`; return the number of runs."""
    run = np.uint64(0)
    total = weight = 0.0
    previous = np.inf
    for i in range(count):
        rises = blocks.mean[i] > previous
        previous = blocks.mean[i]
        carry = np.float64(np.int64(1) - rises)
        total = total * carry + previous * blocks.weight[i]
        weight = weight * carry + blocks.weight[i]
        run += np.uint64(rises)
        runs.mean[run], runs.weight[run], runs.end[run] = total, weight, i + 1
    return int(np.int64(run)) + 1


@kernel(inline=True)
def _pool_falling_runs(blocks: Blocks, count: int, runs: Blocks) -> int:
    count = _sum_falling_runs(blocks, count, runs)
    first = np.uint64(0)
    for run in range(count):
        last = np.uint64(runs.end[run] - 1)
        mean = _clamp(runs.mean[run] / runs.weight[run], blocks.mean[last], blocks.mean[first])
        blocks.mean[run], blocks.weight[run] = mean, runs.weight[run]
        blocks.end[run] = blocks.end[last]
        first = np.uint64(runs.end[run])
    return count


@kernel(inline=True)
def _weight(points: Points, i: int) -> float:
    return points.weights[i] if points.weights.size else 1.0


@kernel(inline=True)
def _push(
    points: Points, stack: Pools, height: int, mean: float, weight: float, start: int, end: int
) -> int:
    """Pool a block with whatever is greater before it; return the new height of the stack."""
    while start:
        top = np.uint64(height - 1)
        is_pool = height > 0 and stack.end[top] == start
        before = stack.mean[top] if is_pool else points.y[np.uint64(start - 1)]
        if before <= mean:
            break
        if is_pool:
            height, start, other = height - 1, stack.start[top], stack.weight[top]
        else:
            start, other = start - 1, _weight(points, start - 1)
        mean = _clamp((before * other + mean * weight) / (other + weight), mean, before)
        weight += other
    if end - start == 1:
        return height
    place = np.uint64(height)
    stack.mean[place], stack.weight[place] = mean, weight
    stack.start[place], stack.end[place] = start, end
    return height + 1


@kernel(inner=True)
def _push_lone(points: Points, stack: Pools, height: int, start: int, end: int) -> int:
    """Push points that are in order among themselves, as far as the first that stays alone."""
    for i in range(start, end):
        height = _push(points, stack, height, points.y[i], _weight(points, i), i, i + 1)
        if height == 0 or stack.end[height - 1] <= i:
            break
    return height


@kernel(inline=True)
def _count_falls(values: Floats) -> int:
    later, falls = values[1:], 0
    for i in range(later.size):
        falls += later[i] < values[i]
    return falls


@kernel
def pool(points: Points, stack: Pools, chunk: Blocks, runs: Blocks) -> int:
    """Pool `points` into `stack`; return its height. `chunk` and `runs` have size CHUNK."""
    height = 0
    for first in range(0, points.y.size, CHUNK):
        values, given = points.y[first : first + CHUNK], points.weights[first:]
        count = values.size
        if _count_falls(values[:WORTH_A_PASS]) == 0 and _count_falls(values) == 0:
            height = _push_lone(points, stack, height, first, first + count)
            continue
        for i in range(count):
            chunk.mean[i], chunk.end[i] = values[i], first + i + 1
        for i in range(count):
            chunk.weight[i] = given[i] if given.size else 1.0
        while count > WORTH_A_PASS:
            before, count = count, _pool_falling_runs(chunk, count, runs)
            if 8 * count > 7 * before:  # with so few violators left, branches are predictable
                break
        start = first
        for i in range(count):
            end = chunk.end[i]
            height = _push(points, stack, height, chunk.mean[i], chunk.weight[i], start, end)
            start = end
    return height


@kernel
def merge(points: Points, stack: Pools, height: int, part: Pools, first: int) -> int:
    """Push the pools that `pool` found in `points` from `first` on; return the new height.

    That is at most one more than the old height plus the number of pools.
    """
    done = first
    for i in range(part.mean.size):
        start, end = first + part.start[i], first + part.end[i]
        if done < start:
            height = _push_lone(points, stack, height, done, start)
        height = _push(points, stack, height, part.mean[i], part.weight[i], start, end)
        done = end
    return _push_lone(points, stack, height, done, points.y.size)


@kernel(inline=True)
def _copy(source: Floats, unit: float, target: Floats) -> None:
    for i in range(target.size):
        target[i] = source[i] * unit


@kernel
def expand(y: Floats, pools: Pools, unit: float, done: int, fitted: Floats) -> None:
    """Fill `fitted` from `done` on with the fit times `unit`. All `pools` end after `done`."""
    for i in range(pools.mean.size):
        start = max(pools.start[i], done)
        if start >= fitted.size:
            break
        _copy(y[done:], unit, fitted[done:start])
        run, mean = fitted[start : pools.end[i]], pools.mean[i] * unit
        for j in range(run.size):
            run[j] = mean
        done = start + run.size
    _copy(y[done:], unit, fitted[done:])
