"""Pool adjacent violators (Ayer et al., 1955): the nearest non-decreasing sequence.

The usual stack is bound by mispredicted branches. Violators may be pooled in any order, so each
chunk first has its falling runs pooled in passes without branches, and few blocks reach the stack.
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
def _push(stack: Blocks, height: int, blocks: Blocks, count: int) -> int:
    for i in range(count):
        mean, weight, end = blocks.mean[i], blocks.weight[i], blocks.end[i]
        while height and stack.mean[np.uint64(height - 1)] >= mean:
            height -= 1
            top, top_weight = stack.mean[np.uint64(height)], stack.weight[np.uint64(height)]
            mean = _clamp((top * top_weight + mean * weight) / (top_weight + weight), mean, top)
            weight += top_weight
        place = np.uint64(height)
        stack.mean[place], stack.weight[place], stack.end[place] = mean, weight, end
        height += 1
    return height


@kernel
def pool(
    y: Floats, weights: Floats, start: int, end: int, stack: Blocks, chunk: Blocks, runs: Blocks
) -> int:
    """Pool points `start` to `end - 1` into `stack`; return the number of blocks.

    `weights` are positive, or empty for all 1. `chunk` and `runs` are work space of size CHUNK.
    """
    height = 0
    for first in range(start, end, CHUNK):
        count = min(CHUNK, end - first)
        values, given = y[first:], weights[first:]
        for i in range(count):
            chunk.mean[i], chunk.end[i] = values[i], first + i + 1
        for i in range(count):
            chunk.weight[i] = given[i] if given.size else 1.0
        while count > WORTH_A_PASS:
            before, count = count, _pool_falling_runs(chunk, count, runs)
            if 8 * count > 7 * before:  # with so few violators left, branches are predictable
                break
        height = _push(stack, height, chunk, count)
    return height


@kernel
def merge(blocks: Blocks) -> int:
    """Pool the blocks of consecutive parts in place; return how many remain."""
    return _push(blocks, 0, blocks, blocks.mean.size)


@kernel
def expand(means: Floats, ends: Longs, start: int, end: int, fitted: Floats) -> None:
    """Fill `fitted[start:end]` from the blocks that cover it, the first of which comes first."""
    for block in range(means.size):
        run, mean = fitted[start : min(ends[block], end)], means[block]
        for i in range(run.size):
            run[i] = mean
        start += run.size
        if start == end:
            return
