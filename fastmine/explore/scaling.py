"""Changes of unit."""

import math

import numpy as np

from fastmine._runtime.arrays import Floats

SCALINGS = (None, "standard", "range")
ROUNDING = 4 * np.finfo(np.float64).eps


def unit_factor(values: Floats) -> float:
    """A power of two that brings values near 1, so that no square overflows or vanishes."""
    exponent = math.frexp(max(values.max(initial=0), -values.min(initial=0)))[1]
    return 2.0 ** -min(max(exponent, -1000), 1000)


def scaled(values: Floats, scale: str | None) -> Floats:
    """Each column with mean 0 and deviation 1 ("standard"), or from 0 to 1 ("range")."""
    if scale is None:
        return values
    low, high = values.min(axis=0), values.max(axis=0)
    # A column that differs only by rounding, as 0.3 does from 0.1 + 0.2, is constant.
    varies = high - low > ROUNDING * np.maximum(high, -low)
    shares = (values - low) / np.where(varies, high - low, np.inf)
    if scale == "range":
        return shares
    return (shares - shares.mean(axis=0)) / np.where(varies, shares.std(axis=0), 1.0)
