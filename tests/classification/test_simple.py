import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastmine.classification import LinearClassifier, MajorityClassifier
from tests.estimator_checks import check_conventions


def test_conventions():
    check_conventions(MajorityClassifier(), grid={})
    check_conventions(LinearClassifier(), grid={"C": [0.1, 1.0]})


def test_majority():
    X, y = [["a"], [None], ["c"]], ["no", "yes", "yes"]
    assert MajorityClassifier().fit(X, y).to_text() == "Always predict yes."
    assert MajorityClassifier().fit(X, y, [2, 1, 1]).predict(X[:1]) == ["no"]
    assert_allclose(MajorityClassifier().fit(X, y).predict_proba(X[:1]), [[1 / 3, 2 / 3]])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_is_scaled_logistic_regression(n_classes):
    X, y = load_wine(return_X_y=True)
    y = y % n_classes
    peer = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-6)).fit(X, y)
    ours = LinearClassifier().fit(X * 1e-30, y)
    assert_allclose(ours.predict_proba(X * 1e-30), peer.predict_proba(X), atol=1e-5)
    assert len(ours.to_text().splitlines()) == (1 if n_classes == 2 else 4)


def test_the_printed_boundary_is_the_model():
    X = pd.DataFrame({"age": [10.0, 20, 30, 40], "dose": [3, 1, 4, 1]})
    model = LinearClassifier().fit(X, ["no", "no", "yes", "yes"])
    formula, _, outcome = model.to_text(17).removeprefix("If ").partition(" > 0, ")
    assert outcome == "predict yes; otherwise predict no."
    assert_allclose(X.eval(formula), model.decision_function(X))
    assert model.predict(X).tolist() == np.where(X.eval(formula) > 0, "yes", "no").tolist()
