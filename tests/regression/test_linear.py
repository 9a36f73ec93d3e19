import re

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose

from fastmine.regression import LinearRegression
from tests.estimator_checks import check_conventions
from tests.naive.linear import exact_ridge
from tests.regression.linear_cases import awkward, correlated, sparse_table

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{number}" for number in range(1, 6)]


def test_conventions():
    check_conventions(LinearRegression(), grid={"fit_intercept": [True, False]})


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(public_data, name):
    path = public_data / "nist" / f"{name}.dat"
    text, data = path.read_text(), np.loadtxt(path, skiprows=60)
    certified = np.array(re.findall(r"^ +B\d+ +(\S+) +(\S+)", text, re.MULTILINE), float)
    first = int(name.startswith("NoInt"))
    X = data[:, 1:] if name == "Longley" else data[:, 1:] ** np.arange(1, len(certified) + first)
    model = LinearRegression(fit_intercept=not first).fit(X, data[:, 0])
    summary = model.summary()
    assert_allclose(summary["estimate"], certified[:, 0], rtol=1e-7 if name == "Filip" else 1e-12)
    slack = 0 if certified[:, 1].all() else 1e-9  # two of the sets are exact fits
    assert_allclose(summary["standard_error"], certified[:, 1], rtol=1e-6, atol=slack)
    assert model.r_squared_ == pytest.approx(float(re.search(r"R-Squared +(\S+)", text)[1]), 1e-9)


def test_prostate(public_data):
    frame = pd.read_csv(public_data / "tables" / "prostate.csv")
    y, train = frame.pop("lpsa"), frame.pop("train") == 1
    X = (frame - frame.mean()) / frame.std()
    model = LinearRegression().fit(X[train], y[train])
    weights = [0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267]
    assert_allclose([model.intercept_, *model.coef_], [2.465, *weights], atol=5e-4)
    assert np.mean((model.predict(X[~train]) - y[~train]) ** 2) == pytest.approx(0.521, abs=5e-4)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(16))
def test_matches_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    X, y = awkward(rng, 300 if seed == 0 else 30, 5)
    if seed % 4 == 3:
        X = rng.uniform(2, 3, (30, 1)) ** np.arange(1, 8)
    weights = rng.uniform(size=len(y)) * (rng.random(len(y)) < 0.8) if seed % 2 else None
    model = LinearRegression(fit_intercept=seed % 3 > 0).fit(X, y, weights)
    coef, intercept = exact_ridge(X, y, 0, weights, seed % 3 > 0)
    assert_allclose([model.intercept_, *model.coef_], [intercept, *coef], rtol=1e-11)


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(3000, 40), (400, 300), (100, 900), (150, 2100)])
def test_sparse_matches_dense(shape):
    rng = np.random.default_rng(0)
    X, y = sparse_table(rng, *shape, density=0.05)
    weights = rng.integers(0, 3, len(y))
    dense, sparse = (LinearRegression().fit(given, y, weights) for given in (X.toarray(), X))
    assert_allclose(sparse.coef_, dense.coef_, atol=1e-9)
    assert_allclose(sparse.predict(X), dense.predict(X.toarray()), atol=1e-8)


def test_columns_of_very_different_scale():
    X = [[0, 0], [1e9, 0], [0, 1e-9], [1e9, 1e-9]]
    assert_allclose(LinearRegression().fit(X, [0, 1, 2, 3]).predict(X), [0, 1, 2, 3], atol=1e-15)


def test_a_huge_column_beside_the_intercept():
    model = LinearRegression().fit([[1e15], [2e15], [3e15]], [3, 2, 1])
    assert model.intercept_ == pytest.approx(4, rel=1e-15)
    assert LinearRegression().fit(1e15 + np.arange(4.0)[:, None], range(4)).coef_ == [1]


def test_dependent_columns_share_their_weight_whatever_their_units():
    rng = np.random.default_rng(0)
    celsius, other = rng.normal(size=(2, 50))
    rounding = np.where(other > 0, 0.3, 0.1 + 0.2)
    X = np.column_stack([celsius, 1.8 * celsius + 1e6, other, np.full(50, 0.1), rounding])
    model = LinearRegression().fit(X, 2 * celsius + other + 1e-3 * rng.normal(size=50))
    assert model.rank_ == 2
    assert_allclose(model.coef_, [1, 1 / 1.8, 1, 0, 0], rtol=1e-3)
    assert np.isnan(model.summary()["standard_error"]).tolist() == [1, 1, 1, 0, 1, 1]


def test_wide_data_get_the_least_standardised_norm():
    X, y = correlated(np.random.default_rng(0), 10, 25)
    expected = np.linalg.pinv((X - X.mean(axis=0)) / X.std(axis=0), 1e-10) @ y / X.std(axis=0)
    units = np.geomspace(1e-9, 1e9, 25)
    assert_allclose(LinearRegression().fit(X * units, y).coef_ * units, expected, rtol=1e-9)


def test_statistics_match_scipy():
    X, y = correlated(np.random.default_rng(1), 20, 1)
    model, line = LinearRegression().fit(X, y), scipy.stats.linregress(X[:, 0], y)
    assert_allclose(model.summary()["standard_error"], [line.intercept_stderr, line.stderr])
    assert_allclose([model.summary()["p"][1], model.r_squared_], [line.pvalue, line.rvalue**2])


def test_the_printed_formula_reproduces_predict():
    X, y = correlated(np.random.default_rng(0), 20, 2)
    frame = pd.DataFrame(X, columns=["age", "dose"])
    model = LinearRegression().fit(frame, y)
    assert_allclose(frame.eval(model.to_text(17))["y"], model.predict(frame), atol=1e-14)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_scales_beyond_float64_squares_are_refused(unit):
    X, y = correlated(np.random.default_rng(0), 20, 2)
    with pytest.raises(ValueError, match="column 'x1' of X varies on a scale"):
        LinearRegression().fit(X * [1, unit], y)
    with pytest.raises(ValueError, match="y varies on a scale"):
        LinearRegression().fit(X, y * unit)


def test_standard_errors_of_many_weighted_columns():
    rng = np.random.default_rng(0)
    (X, y), weights = correlated(rng, 300, 150), rng.uniform(size=300)
    design = np.column_stack([np.ones(300), X])
    inverse = np.linalg.inv(design.T * weights @ design)
    variance = weights @ (y - design @ inverse @ (weights * y @ design)) ** 2 / (300 - 151)
    errors = LinearRegression().fit(X, y, weights).summary()["standard_error"]
    assert_allclose(errors, np.sqrt(variance * inverse.diagonal()))
