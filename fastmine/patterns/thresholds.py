"""What "at least" means, and the checks on the options that every miner shares."""

import math
import numbers
from collections.abc import Collection
from typing import Any, NamedTuple

KINDS = ("all", "closed", "maximal")
UNLIMITED = 2**62


def lenient(threshold: float) -> float:
    """The least ratio that passes `threshold`, allowing for the rounding of the threshold itself.

    A ratio is one float64 division of integers. So 7 of 100 passes 0.07, and 30 passes `0.1 * 3`.
    """
    return threshold * (1 - 2.0**-50)


def least_count(min_support: float, total: int) -> int:
    """The least positive count whose share of `total` passes `min_support`."""
    bar = lenient(min_support)
    count = max(1, math.floor(bar * total) - 1)
    while total and count / total < bar:
        count += 1
    return count


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """Check an option that counts something; 1e6 and 5.0 are whole numbers too."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not value >= least or (value < UNLIMITED and value % 1):  # type: ignore[operator]
        hint = "; for a share of all, use min_support" if name == "min_count" else ""
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}{hint}")
    return int(min(value, UNLIMITED))  # type: ignore[call-overload]


def ratio(name: str, value: Any, most: float = 1.0) -> float:
    """Check an option that lies between 0 and `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    # A float32 means the decimal that it prints as, not its longer binary value.
    number = float(str(value) if getattr(value, "itemsize", 8) < 8 else value)
    if not 0 <= lenient(number) <= most:
        allowed = "0 or more" if most == math.inf else f"between 0 and {most:g}"
        hint = f"; for a count, use min_count={number:g}" * (name == "min_support" and number > 1)
        raise ValueError(f"{name} must be {allowed}, not {value!r}{hint}")
    return number


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value


class Frequency(NamedTuple):
    """How frequent a pattern must be: `min_count`, and among the `top_k` if that is given."""

    min_count: int
    top_k: int | None


def frequency(total: int, min_support: Any, min_count: Any, top_k: Any = None) -> Frequency:
    """Check the three ways to set a threshold. `top_k` may stand alone or beside one other."""
    if min_support is not None and min_count is not None:
        raise ValueError("give min_support or min_count, not both")
    if min_support is None and min_count is None and top_k is None:
        raise ValueError("give a threshold: min_support (a share, such as 0.01) or min_count")
    count = 1 if min_count is None else whole_number("min_count", min_count)
    if min_support is not None:
        if ratio("min_support", min_support) == 0:
            raise ValueError("min_support must be above 0; for all that occurs, use min_count=1")
        count = least_count(ratio("min_support", min_support), total)
    return Frequency(count, None if top_k is None else whole_number("top_k", top_k))


def length_limits(min_length: Any, max_length: Any) -> tuple[int, int]:
    shortest = 1 if min_length is None else max(1, whole_number("min_length", min_length, 0))
    longest = UNLIMITED if max_length is None else whole_number("max_length", max_length)
    if shortest > longest:
        raise ValueError(f"min_length ({shortest}) is above max_length ({longest})")
    return shortest, longest
