import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmine import plot
from fastmine.classification import ThresholdRule
from fastmine.evaluation import bias_variance, compare, confusion_matrix, evaluate
from fastmine.regression import Baseline, LinearRegression, Ridge

X = np.linspace(0, 10, 101)
Y = 2 * X + np.sin(7 * X)


@pytest.fixture(autouse=True)
def drawn_and_closed():
    yield
    plt.gcf().canvas.draw()
    plt.close("all")


def test_curves_reach_beyond_the_data():
    models = {"$\\flat$ $\\bad{$": Baseline(), "line": LinearRegression()}
    flat, line = plot.fitted_curves(models, pd.Series(X, name="age"), 2 * X)
    x, y = line.lines[0].get_data()
    assert_allclose([x[0], x[-1], y[-1]], [-3, 13, 26])
    assert_allclose(flat.lines[0].get_ydata(), 10)
    ax = plt.subplots()[1]
    assert plot.fitted_curves(models, X[:, None], Y, ax=ax) is ax and len(ax.lines) == 2


def test_errors():
    result = evaluate(LinearRegression(), X[:, None], Y)
    assert_array_equal(result.plot().collections[0].get_offsets(), np.c_[Y, result.predicted])
    points = plot.residuals(Y, 2 * X).collections[0].get_offsets()
    assert_allclose(points, np.c_[2 * X, np.sin(7 * X)], atol=1e-12)
    points = plot.residual_qq([5, 1], [1, 2]).collections[0].get_offsets()
    assert_allclose(points, [[-0.67449, -1], [0.67449, 4]], atol=1e-5)


def test_the_comparison():
    ax = compare({"line": LinearRegression(), "bad": Ridge(-1)}, X[:, None], Y, cv=3).plot()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["line", "Baseline", "bad"]
    assert [text.get_text() for text in ax.texts] == ["failed"]


@pytest.mark.parametrize("sweep", [("alpha", [0.1, 1000.0]), ("fit_intercept", [True, False])])
def test_bias_and_variance(sweep):
    table = bias_variance(Ridge(), X[:, None], Y, *sweep, n_rounds=3)
    assert_array_equal(table.plot().lines[2].get_ydata(), table["variance"])
    assert len(bias_variance(Ridge(), X[:, None], Y, n_rounds=3).plot().patches) == 3


def test_confusion():
    ax = confusion_matrix(list("aab"), list("abb")).plot()
    assert {text.get_position(): text.get_text() for text in ax.texts}[0, 1] == "0"
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("predicted", "actual")


def test_the_boundary():
    ax = plot.decision_boundary(ThresholdRule(), np.c_[X, X % 1], np.where(X > 5, "b", "a"))
    image, points = ax.images[0].get_array(), ax.collections[0].get_facecolors()
    assert_allclose(image[0, [0, -1], :3], points[[0, -1], :3])
    with pytest.raises(ValueError, match="two features"):
        plot.decision_boundary(ThresholdRule(), X[:, None], X > 5)
