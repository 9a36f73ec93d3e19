import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmine.regression import LocalRegression
from tests.estimator_checks import check_conventions
from tests.naive import neighbors as naive

each_degree = pytest.mark.parametrize("degree", [0, 1, 2])


@pytest.mark.kernels
@each_degree
@pytest.mark.parametrize("n_features", [1, 2, 4])
@pytest.mark.parametrize("k", [1, 2, 5, 60, 200])
@pytest.mark.parametrize("tied", [False, True])
def test_matches_the_naive_fit(tied, k, n_features, degree):
    rng = np.random.default_rng(k)
    shape = (220, n_features)
    points = rng.integers(0, 4, shape) * 1.0 if tied else rng.normal(size=shape)
    X, Q = points[:200], np.vstack([points[190:210], points[210:] + 0.5])
    y = np.sin(X).sum(axis=1) + rng.normal(size=200) / 5
    predicted = LocalRegression(k, degree=degree).fit(X, y).predict(Q)
    assert_allclose(predicted, naive.local_regression(X, y, Q, k, degree), rtol=1e-6, atol=1e-8)


@each_degree
def test_tied_x(degree):
    model = LocalRegression(4, degree=degree).fit(np.c_[[0] * 4 + [1] * 4], np.arange(1, 9))
    assert model.predict([[0], [1], [0.25], [9]]).tolist() == [2.5, 6.5, 2.5, 6.5]


def test_polynomials_are_reproduced():
    X = np.random.default_rng(0).normal(size=(300, 2))
    a, b = np.vstack([X, 3 * X]).T
    for degree, y in [(1, 1 + a - 2 * b), (2, a * a - 3 * a * b + b)]:
        model = LocalRegression(degree=degree).fit(X, y[:300])
        assert_allclose(model.predict(np.c_[a, b]), y, atol=1e-8)


@each_degree
@pytest.mark.parametrize("offset", [0, 1e9])
def test_collinear_and_constant_columns_change_nothing(offset, degree):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 500)
    y = np.sin(x) + rng.normal(size=500) / 5
    expected = LocalRegression(40, degree=degree).fit(x[:, None], y).predict(x[:, None])
    X = np.c_[x + offset, np.full(500, 0.3), 0.7 * x]
    model = LocalRegression(40, degree=degree).fit(X, y)
    assert_allclose(model.predict(X), expected, atol=1e-5)
    assert_allclose(model.predict(X + np.array([0, 1e-4, 1e-4])), expected, atol=1e-2)


@each_degree
@pytest.mark.parametrize("n_features", [1, 2])
@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e200, 0), (1e-9, 0), (1, 1e9)])
def test_units_and_offsets_do_not_matter(unit, offset, n_features, degree):
    rng = np.random.default_rng(2)
    X, y = rng.integers(0, 2**20, (200, n_features)) / 2**10, rng.normal(size=200)
    expected = LocalRegression(30, degree=degree).fit(X, y).predict(X)
    moved = X * unit + offset
    predicted = LocalRegression(30, degree=degree).fit(moved, y * unit).predict(moved)
    assert_allclose(predicted / unit, expected, atol=1e-9)


@each_degree
@pytest.mark.parametrize("n_features", [1, 2])
def test_a_weight_counts_as_that_many_rows(n_features, degree):
    rng = np.random.default_rng(3)
    X, y = rng.normal(size=(200, n_features)), rng.normal(size=200)
    counts = rng.integers(0, 4, 200)
    repeated = LocalRegression(degree=degree).fit(X.repeat(counts, 0), y.repeat(counts))
    weighted = LocalRegression(degree=degree).fit(X, y, sample_weight=counts)
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-8)


@pytest.mark.kernels
@pytest.mark.parametrize("n_features", [1, 3])
def test_threads_change_nothing(n_features):
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(3000, n_features)), rng.normal(size=3000)
    assert_array_equal(*(LocalRegression(n_jobs=n).fit(X, y).predict(X) for n in (1, 3)))


def test_more_features_than_neighbours_in_any_column_order():
    rng = np.random.default_rng(5)
    peaks = np.exp(-np.square(np.linspace(0, 9, 200) - np.c_[[4, 6, 8]]))
    amounts = rng.normal(size=(80, 3))
    X, y = amounts @ peaks + rng.normal(size=(80, 200)) / 100, amounts.sum(axis=1)
    predicted = LocalRegression(20).fit(X[:60], y[:60]).predict(X[60:])
    assert_allclose(predicted, y[60:], atol=0.2)
    assert_allclose(LocalRegression(20).fit(X[:60, ::-1], y[:60]).predict(X[60:, ::-1]), predicted)


def test_default_neighbourhood():
    for shape, k in [((4, 1), 4), ((10_000, 1), 200), ((100, 9), 50)]:
        assert LocalRegression().fit(np.zeros(shape), np.zeros(shape[0])).n_neighbors_ == k


@pytest.mark.parametrize("options", [{"degree": 3}, {"n_neighbors": 0}, {"n_neighbors": 4}])
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        LocalRegression(**options).fit([[0], [1], [2]], [0, 1, 2])


def test_conventions():
    check_conventions(LocalRegression(), grid={"degree": [0, 1, 2]})


def test_a_quadratic_in_very_many_features_is_refused():
    with pytest.raises(ValueError, match="use degree=1"):
        LocalRegression(degree=2).fit(np.zeros((9000, 130)), np.zeros(9000))
