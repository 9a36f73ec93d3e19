import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from fastmine.regression import BasisExpansion, LinearRegression
from tests.estimator_checks import check_scikit_learn

FRAME = pd.DataFrame({"body mass": [1.0, 4.0, 90.0], "dose": [-1.0, 0.0, 2.0]})


def test_conventions():
    check_scikit_learn(BasisExpansion(splines=True))


@pytest.mark.parametrize("interactions", [True, False])
def test_each_column_is_what_its_name_says(interactions):
    expansion = BasisExpansion(3, interactions=interactions, log=True, sqrt=["body mass"], exp=True)
    with sklearn.config_context(transform_output="pandas"):
        expanded = expansion.fit_transform(FRAME)
    assert list(expanded)[-3:] == ["log(body mass)", "sqrt(body mass)", "exp(dose)"]
    assert expanded.shape[1] == (12 if interactions else 9)
    for name, column in expanded.items():
        formula = name.replace("body mass", "`body mass`").replace("^", "**")
        assert_allclose(column, FRAME.eval(formula))


def test_splines_follow_a_curve_and_the_model_prints_their_names():
    X = pd.DataFrame({"hour": np.linspace(0, 6, 100), "site": 1.0})
    expansion = BasisExpansion(1, splines=True, n_knots=8).set_output(transform="pandas")
    pipeline = make_pipeline(expansion, LinearRegression()).fit(X, np.sin(X.hour))
    assert_allclose(pipeline.predict(X), np.sin(X.hour), atol=0.005)
    assert "* spline9(hour)" in pipeline[-1].to_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"log": ["dose"]}, "above 0, unlike column 'dose'"),
        ({"sqrt": ["age"]}, "'age', which is no name"),
        ({"exp": [2]}, "2, which is no name"),
        ({"degree": 2000}, "more than 1,000,000 columns"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        BasisExpansion(**options).fit(FRAME)


def test_new_values_outside_the_domain_are_named():
    with pytest.raises(ValueError, match=r"log\(body mass\) is undefined or too large in row 0"):
        BasisExpansion(log=True).fit(FRAME).transform(FRAME - 1)
