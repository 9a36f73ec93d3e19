"""Data that the tests of several linear models use."""

import pandas as pd
import scipy.sparse


def correlated(rng, n_rows, n_columns, rho=0.8):
    X = rng.normal(size=(n_rows, n_columns))
    for column in range(1, n_columns):
        X[:, column] = rho * X[:, column - 1] + (1 - rho**2) ** 0.5 * X[:, column]
    used = rng.choice(n_columns, min(n_columns, 8), replace=False)
    return X, X[:, used] @ rng.normal(size=used.size) + 0.3 * rng.normal(size=n_rows)


def awkward(rng, n_rows, n_columns):
    """Correlated columns in units from 1e-8 to 1e8, up to a million spreads from zero."""
    X, y = correlated(rng, n_rows, n_columns)
    offsets, units = 10.0 ** rng.integers([[0], [-8]], [[7], [9]], (2, n_columns))
    return (X + offsets) * units, y


def sparse_table(rng, n_rows, n_columns, density):
    """Its first column is full and far from zero, and its last is empty."""
    X = scipy.sparse.random_array((n_rows, n_columns - 2), density=density, rng=rng)
    y = X @ rng.normal(size=n_columns - 2) + 0.1 * rng.normal(size=n_rows)
    first = rng.normal(size=(n_rows, 1))
    return scipy.sparse.hstack([1e6 + first, X, 0 * first], format="csr"), y + first[:, 0]


def table(public_data, name):
    values = pd.read_csv(public_data / "tables" / name).to_numpy(float)
    return values[:, :-1], values[:, -1]
