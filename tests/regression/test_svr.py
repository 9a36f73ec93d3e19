import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from fastmine._runtime.pool import time_limit
from fastmine.regression import SVR
from tests.estimator_checks import check_conventions
from tests.naive import svr as naive

each_kernel = pytest.mark.parametrize("kernel", ["rbf", "linear"])


def sample(n_rows, n_columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, np.sin(2 * X[:, 0]) + X[:, -1] + rng.normal(size=n_rows) / 4


def assert_optimal(model, X, y, C):
    """Rows inside the tube have no coefficient, and rows outside it are at their limit."""
    coefficient = np.zeros(len(y))
    coefficient[model.support_] = model.dual_coef_[0]
    residual, edge, slack = y - model.predict(X), model.epsilon, 1.001 * model.tol
    assert abs(coefficient.sum()) < 1e-6 * C
    assert np.abs(coefficient).max() <= C
    assert (np.sign(coefficient) * residual >= edge - slack)[coefficient != 0].all()
    assert (np.abs(residual) <= edge + slack)[np.abs(coefficient) < C].all()
    return coefficient


@pytest.mark.kernels
@each_kernel
@pytest.mark.parametrize(("n_rows", "epsilon"), [(2, 0.0), (16, 0.1), (17, 0.0), (70, 0.3)])
def test_matches_the_naive_solver(kernel, n_rows, epsilon):
    X, y = sample(n_rows, seed=n_rows)
    X[1] = X[0]
    weights = np.random.default_rng(1).uniform(0.2, 2, n_rows)
    gamma = 0.4 if kernel == "rbf" else None
    coefficient, intercept = naive.fit(naive.kernel_matrix(X, X, gamma), y, weights, epsilon, 1e-9)
    model = SVR(kernel=kernel, gamma=0.4, epsilon=epsilon, tol=1e-9).fit(X, y, weights)
    Q = np.vstack([X, 2 * X, 100 * X])
    expected = naive.kernel_matrix(Q, X, gamma) @ coefficient + intercept
    assert_allclose(model.predict(Q), expected, atol=1e-6)
    own_rows = naive.kernel_matrix(Q, model.support_vectors_, gamma)
    assert_allclose(own_rows @ model.dual_coef_[0] + model.intercept_, model.predict(Q), atol=1e-10)


@pytest.mark.kernels
@each_kernel
def test_shrinking_reaches_the_optimum_with_any_cache_and_threads(kernel):
    X, y = sample(1500)
    model = SVR(kernel=kernel, C=5, n_jobs=1).fit(X, y)
    assert model.n_iter_ > 3000
    assert_optimal(model, X, y, 5)
    for options in [{"cache_size": 1e-9}, {"cache_size": 0.5}, {"n_jobs": 3}]:
        other = SVR(kernel=kernel, C=5, **options).fit(X, y)
        assert_array_equal(other.predict(X), model.predict(X))


@each_kernel
@pytest.mark.parametrize("name", ["tecator.csv", "gasoline.csv.gz", "concrete.csv"])
def test_agrees_with_scikit_learn(public_data, name, kernel):
    table = pd.read_csv(public_data / "tables" / name).to_numpy(float)
    X, y = table[:, :-1], table[:, -1]
    forms = [(X - X.mean(axis=0)) / X.std(axis=0)]
    if (name, kernel) != ("concrete.csv", "linear"):  # too slow in scikit-learn
        forms.append(X)
    for X in forms:
        ours, peer = (kind(kernel=kernel, tol=1e-6).fit(X[::2], y[::2]) for kind in (SVR, svm.SVR))
        # Its kernel rows are float32.
        assert_allclose(ours.predict(X), peer.predict(X), atol=1e-3 * y.std())


@pytest.mark.parametrize("gamma", ["scale", "auto", 2.0])
def test_attributes_mean_what_they_do_in_scikit_learn(gamma):
    X, y = sample(80)
    weights = 1 + np.arange(80) % 3
    for kernel in ["rbf", "linear"]:
        options = {"kernel": kernel, "gamma": gamma, "tol": 1e-8}
        ours, peer = (kind(**options).fit(2 * X + 1, y, weights) for kind in (SVR, svm.SVR))
        assert hasattr(ours, "coef_") == (kernel == "linear")
        for name in ["support_", "support_vectors_", "dual_coef_", "intercept_"]:
            assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-3)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-4)


@pytest.mark.parametrize(
    "scales", [[1e4, 1, 1e2], [1e9, 1, 1e-3], [1e9], [1e9, 1e9, 1], [1e5] * 2 + [1] * 300]
)
@pytest.mark.parametrize("twins", [False, True])
def test_linear_kernel_on_badly_scaled_columns(scales, twins):
    X, y = sample(200, len(scales))
    X = np.tile(X * scales, 1 + twins)
    model = SVR(kernel="linear").fit(X, y)
    coefficient = assert_optimal(model, X, y, 1)
    centred = X - X.mean(axis=0)
    assert (np.abs(coefficient @ centred - model.coef_[0]) <= 1e-6 * np.abs(centred).sum(0)).all()
    assert_allclose(X @ model.coef_[0] + model.intercept_, model.predict(X), atol=1e-9)


@each_kernel
def test_offsets_do_not_matter(kernel):
    X, y = sample(100)
    model = SVR(kernel=kernel, tol=1e-7)
    expected = model.fit(X, y).predict(X)
    assert_allclose(model.fit(X + 1e9, y + 1e9).predict(X + 1e9) - 1e9, expected, atol=1e-5)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-200, 1), (1e60, 1), (1, 1e-9), (1, 1e20)])
def test_rbf_units_do_not_matter(x_unit, y_unit):
    X, y = sample(100)
    model = SVR(C=y_unit, epsilon=0.1 * y_unit).fit(X * x_unit, y * y_unit)
    assert_allclose(model.predict(X * x_unit) / y_unit, SVR().fit(X, y).predict(X), atol=1e-2)


@each_kernel
def test_degenerate_tables(kernel):
    X, y = sample(21)
    assert SVR(kernel=kernel, epsilon=0).fit(X, np.full(21, 0.3)).predict(X[:1]) == 0.3
    assert SVR(kernel=kernel).fit(X[:1], y[:1]).predict(X[1:2]) == y[0]
    constant = SVR(kernel=kernel, epsilon=0).fit(0 * X + 0.1, y)
    assert_allclose(constant.predict(X), np.median(y))
    weighted = SVR(kernel=kernel).fit(X, y, np.arange(21) >= 5)
    assert_allclose(weighted.predict(X), SVR(kernel=kernel).fit(X[5:], y[5:]).predict(X))
    assert_array_equal(X[weighted.support_], weighted.support_vectors_)


@each_kernel
def test_stopping_early_warns(kernel):
    with pytest.warns(ConvergenceWarning, match="in 5 steps"):
        SVR(kernel=kernel, max_iter=5).fit(*sample(100))


def test_memory_is_bounded_by_the_cache():
    X, y = sample(4000)
    SVR().fit(X[:9], y[:9]).predict(X[:9])
    tracemalloc.start()
    SVR(cache_size=1).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 2**20


def test_a_long_fit_can_be_stopped():
    X, y = sample(50_000)
    model = SVR(C=1000).fit(X[:9], y[:9])
    start = time.process_time()
    with pytest.raises(TimeoutError), time_limit(0.1):
        model.fit(X, y)
    assert time.process_time() - start < 1.5
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    "options",
    [{"kernel": "poly"}, {"gamma": "x"}, {"gamma": -1}, {"C": 0}, {"C": 1e99}, {"epsilon": -1}],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SVR(**options).fit(*sample(10))


@each_kernel
def test_conventions(kernel):
    reason = "holds only to the solver's tolerance, and gamma ignores weights, as in scikit-learn"
    excused = {"check_sample_weight_equivalence_on_dense_data": reason}
    check_conventions(SVR(kernel=kernel, gamma=0.02, C=30), grid={"C": [1, 10]}, excused=excused)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tiny", [1e-30, 1e-300, 1e-310])
def test_tiny_weights_count_as_none_in_the_interior_point_solver(tiny):
    X, y = sample(40)
    X[:, 1] *= 1e4
    model = SVR(kernel="linear", C=10).fit(X, y, np.where(np.arange(40) < 30, 1, tiny))
    assert model.n_iter_ > 20_000
    without = SVR(kernel="linear", C=10).fit(X[:30], y[:30])
    assert_allclose(model.predict(X), without.predict(X), atol=1e-3)


@pytest.mark.filterwarnings("error")
def test_huge_weights_are_reported_without_overflow():
    X, y = sample(40)
    X[:, 1] *= 1e4
    with pytest.warns(ConvergenceWarning, match="weights"):
        SVR(kernel="linear", C=10).fit(X, y, np.append(1e60, np.ones(39)))
    with pytest.raises(ValueError, match="C times sample_weight"):
        SVR(kernel="linear", C=10).fit(X, y, 1e308)
