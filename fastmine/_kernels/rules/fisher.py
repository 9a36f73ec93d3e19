"""Fisher's exact test, one-sided.

The chance of one table is taken in saddle-point form (Loader 2000), which keeps its digits where
differences of log-factorials would lose them. The rest of the tail follows by ratios.
"""

import math

from fastmine._runtime.arrays import Floats, Longs
from fastmine._runtime.kernel import kernel

NEGLIGIBLE = 2.0**-55
STIRLING_FROM = 32


@kernel(inner=True)
def _stirling_rest(k: int) -> float:
    """log k! less (k log k - k)."""
    if k < STIRLING_FROM:
        return math.lgamma(k + 1.0) - k * math.log(max(k, 1)) + k
    square = 1.0 / (k * k)
    series = 1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))
    return 0.5 * math.log(2 * math.pi * k) + series / k


@kernel(inner=True)
def _cell_term(count: int, margins: int, excess: int) -> float:
    """For a cell that is `excess / margins` above its expected count."""
    return _stirling_rest(count) + count * math.log1p(excess / margins) if count else 0.0


@kernel(inner=True)
def _tail(a: int, b: int, c: int, d: int) -> float:
    """The chance of the table (a, b; c, d) or one of greater `a`, which is above its mean."""
    excess = a * d - b * c
    log_chance = (
        _stirling_rest(a + b)
        + _stirling_rest(c + d)
        + _stirling_rest(a + c)
        + _stirling_rest(b + d)
        - _stirling_rest(a + b + c + d)
        - _cell_term(a, (a + b) * (a + c), excess)
        - _cell_term(b, (a + b) * (b + d), -excess)
        - _cell_term(c, (c + d) * (a + c), -excess)
        - _cell_term(d, (c + d) * (b + d), excess)
    )
    total = term = 1.0
    while term > NEGLIGIBLE * total:
        a, d = a + 1, d + 1
        term *= (b * c) / (a * d)
        b, c = b - 1, c - 1
        total += term
    return math.exp(log_chance + math.log(total))


@kernel(inner=True)
def fisher_p(both: int, left: int, right: int, total: int) -> float:
    """The chance that sets of `left` and `right` of `total` baskets share at least `both`."""
    a, b, c, d = both, left - both, right - both, total - left - right + both
    if a == 0 or d == 0:
        return 1.0
    if a * d > b * c:
        return _tail(a, b, c, d)
    return 1.0 - _tail(b + 1, a - 1, d - 1, c + 1)


@kernel
def fisher_ps(both: Longs, left: Longs, right: Longs, total: int, out: Floats) -> None:
    for i in range(out.size):
        out[i] = fisher_p(both[i], left[i], right[i], total)
