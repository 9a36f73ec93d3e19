import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, cross_val_score

from fastmine.regression import ForwardSelection
from tests.estimator_checks import check_conventions
from tests.naive.linear import forward_selection
from tests.regression.linear_cases import correlated


def test_conventions():
    check_conventions(ForwardSelection(), grid={"n_features_to_select": [1, 2]})


@pytest.mark.parametrize("rho", [0, 0.9, 1 - 1e-12])
def test_matches_refitting_every_candidate_in_any_units(rho):
    rng = np.random.default_rng(0)
    X, y = correlated(rng, 50, 15, rho)
    fitted = ForwardSelection(8).fit(X * 2.0 ** rng.integers(-30, 30, 15), y)
    assert fitted.selected_.tolist() == forward_selection(X, y, 8)
    assert fitted.get_support(indices=True).tolist() == np.flatnonzero(fitted.coef_).tolist()


def test_selection_is_repeated_inside_each_fold():
    X, y = correlated(np.random.default_rng(0), 40, 10)
    scoring = {"cv": KFold(4), "scoring": "neg_mean_squared_error"}
    errors = [-cross_val_score(ForwardSelection(n), X, y, **scoring) for n in range(1, 11)]
    assert_allclose(ForwardSelection(cv=KFold(4)).fit(X, y).mse_path_[1:], errors)


@pytest.mark.parametrize("useful", [0, 3, 25])
def test_stops_when_held_out_error_stops_falling(useful):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 60))
    fitted = ForwardSelection().fit(X, X[:, :useful].sum(axis=1) + 0.3 * rng.normal(size=300))
    assert sorted(fitted.selected_) == list(range(useful))


def test_dependent_and_constant_columns_are_never_taken():
    X, y = correlated(np.random.default_rng(0), 30, 3)
    X = np.column_stack([1e6 + 0.1 * X[:, 0], X, X[:, 1] - X[:, 2], np.full(30, 0.7)])
    assert ForwardSelection(6).fit(X, y).selected_.size == 3
