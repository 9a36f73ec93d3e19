import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression as PlainRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastmine.regression import PCR, PLS, LinearRegression
from tests.estimator_checks import check_conventions
from tests.regression.linear_cases import awkward, correlated, table

both = pytest.mark.parametrize("model", [PCR, PLS])


def check_against_scikit_learn(X, y, counts, scale):
    for count in counts:
        steps = StandardScaler(with_std=scale), PCA(count, svd_solver="full"), PlainRegression()
        for ours, theirs in [
            (PCR, make_pipeline(*steps)),
            (PLS, PLSRegression(count, scale=scale)),
        ]:
            predicted = ours(count, scale=scale).fit(X[::2], y[::2]).predict(X)
            assert_allclose(predicted, theirs.fit(X[::2], y[::2]).predict(X), atol=1e-7 * y.std())


@both
def test_conventions(model):
    check_conventions(model(), grid={"n_components": [1, 2]})


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("shape", [(60, 8), (30, 50)])
def test_matches_scikit_learn(shape, scale):
    check_against_scikit_learn(*correlated(np.random.default_rng(0), *shape), [1, 3, 8], scale)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("name", ["tecator.csv", "gasoline.csv.gz", "concrete.csv"])
def test_matches_scikit_learn_on_public_tables(public_data, name, scale):
    X, y = table(public_data, name)
    check_against_scikit_learn(X, y, [1, 5, min(20, X.shape[1])], scale)


@both
@pytest.mark.parametrize("second", [[5, 5, 5, 5], [2, 4, 6, 8], [0.1, 0.2, 0.3, 0.4]])
@pytest.mark.parametrize("repeats", [1, 5])
def test_short_of_rank(model, second, repeats):
    X = np.column_stack([[1, 2, 3, 4], second])
    fitted = model(2).fit(np.tile(X, (repeats, 1)), [1, 3, 2, 4] * repeats)
    assert_allclose(fitted.predict(X), [1.3, 2.1, 2.9, 3.7])
    assert fitted.n_components_ == 1


@both
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("n_rows", [80, 200])
def test_all_components_give_least_squares_in_any_units(model, scale, n_rows):
    X, y = awkward(np.random.default_rng(0), n_rows, 30)
    expected = LinearRegression().fit(X, y).coef_
    assert_allclose(model(99, scale=scale).fit(X, y).coef_, expected, rtol=1e-6)


@both
def test_cross_validation_matches_refitting(model):
    X, y = correlated(np.random.default_rng(0), 40, 12)
    fitted = model(cv=KFold(4)).fit(X, y)
    scoring = {"cv": KFold(4), "scoring": "neg_mean_squared_error"}
    errors = -np.array([cross_val_score(model(n), X, y, **scoring) for n in range(1, 13)])
    assert_allclose(fitted.mse_path_[1:], errors)
    assert fitted.n_components_ == 1 + errors.mean(axis=1).argmin()


def test_the_search_for_components_has_no_cap():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 40)) * np.geomspace(1, 1e-4, 40)
    assert PLS(scale=False).fit(X, (X / X.std(axis=0)).sum(axis=1)).n_components_ == 40


@both
def test_a_constant_target_needs_no_component(model):
    fitted = model().fit(correlated(np.random.default_rng(0), 20, 3)[0], np.full(20, 0.1))
    assert (fitted.n_components_, fitted.to_text()) == (0, "y = 0.1")
