"""Workloads and contenders for isotonic regression."""

import numpy as np
import scipy.optimize
import sklearn.isotonic

from fastmine.regression import IsotonicRegression, pava

PAVA_POINTS, FIT_ROWS = 10_000_000, 1_000_000

SEQUENCES = {
    "noisy line": lambda rng, n: np.linspace(0, 1, n) + rng.normal(size=n) / 3,
    "noisy, one block in 20": lambda rng, n: np.arange(n) + 20 * rng.normal(size=n),
    "zeros and ones": lambda rng, n: (rng.random(n) < np.linspace(0, 1, n)) * 1.0,
    "already sorted": lambda rng, n: np.arange(n) * 1.0,
    "sorted but for 1%": lambda rng, n: np.arange(n) - 5.0 * (rng.random(n) < 0.01),
}
POOLERS = {"fastmine": pava, "scipy": lambda y: scipy.optimize.isotonic_regression(y).x}
ESTIMATORS = {"fastmine": IsotonicRegression, "sklearn": sklearn.isotonic.IsotonicRegression}


def sequence(name, n=PAVA_POINTS):
    return SEQUENCES[name](np.random.default_rng(0), n)


def points(tied=False):
    rng = np.random.default_rng(0)
    x = rng.random(FIT_ROWS)
    return x.round(3) if tied else x, x + rng.normal(size=FIT_ROWS) / 3
