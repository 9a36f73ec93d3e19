import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from fastmine.classification import LinearClassifier
from fastmine.evaluation import Prepared
from fastmine.regression import BasisExpansion, KNNRegressor, LinearRegression, ModelTree

RNG = np.random.default_rng(0)
DAYS = RNG.integers(19_000, 20_000, 60)
X = pd.DataFrame(
    {
        "size": RNG.uniform(1, 9, 60),
        "kind": RNG.choice(["new", "old"], 60),
        "sold": pd.to_datetime(DAYS, unit="D"),
        "name": [f"lot {i}" for i in range(60)],
    }
)
Y = pd.Series(5 + 2 * X["size"] - 3 * (X["kind"] == "old") + DAYS / 100, name="price")


@pytest.mark.parametrize("table", [X, pl.from_pandas(X)])
def test_the_formula_is_in_the_tables_own_terms(table):
    model = Prepared(LinearRegression()).fit(table, Y)
    assert model.to_text().splitlines() == [
        "price = 5 + 2 * size + 0.01 * sold - 3 * [kind = old]",
        "sold is in days since 1970-01-01.",
    ]
    assert model.notes_ == ["Column 'name' was left out: its text names the rows."]
    assert_allclose(model.predict(table), Y)


def test_missing_values_take_the_training_median():
    model = Prepared(LinearRegression()).fit(
        [[1, "a"], [2, "b"], [9, "c"], [None, "a"]], [1, 2, 9, 2]
    )
    assert model.to_text().endswith("A missing x0 counts as 2.")
    assert_allclose(model.predict([[None, "new"], [100, "a"]])[0], model.predict([[2, None]])[0])


def test_trees_keep_their_categories_and_lose_the_names():
    text = Prepared(ModelTree()).fit(X, Y).to_text()
    assert "kind" in text and "lot" not in text


def test_numbers_are_scaled():
    x = np.c_[RNG.uniform(size=200) * 1e-6, RNG.uniform(size=200) * 1e6]
    assert Prepared(KNNRegressor()).fit(x[:150], x[:150, 0]).score(x[150:], x[150:, 0]) > 0.9


def test_pipelines_get_names_and_units():
    logs = make_pipeline(BasisExpansion(1, log=["size"]), LinearRegression())
    assert_allclose(Prepared(logs).fit(X, np.log(X["size"])).predict(X), np.log(X["size"]))
    chosen = make_pipeline(make_column_transformer(("passthrough", ["size"])), LinearRegression())
    assert Prepared(chosen).fit(X, Y).estimator_[0].n_features_in_ == 4
    own = make_pipeline(SimpleImputer(strategy="constant", fill_value=7), LinearRegression())
    assert_allclose(Prepared(own).fit([[1], [2], [np.nan]], [1, 2, 7]).predict([[np.nan]]), 7)


def test_a_classifier():
    model = Prepared(LinearClassifier()).fit(X, X["kind"])
    assert "[kind = old] > 0, predict old" in model.to_text()
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == X["kind"]).all()


def test_categories_that_look_alike_are_noted():
    model = Prepared(ModelTree()).fit([["usa"], ["USA"], ["uk"]], [1, 2, 3])
    assert model.notes_ == ["In column 'x0', 'USA' and 'usa' count as two."]


def test_rare_categories_are_not_dropped_in_silence():
    table = pd.DataFrame({"town": [f"t{i % 60}" for i in range(300)]})
    assert "50 commonest" in Prepared(LinearRegression()).fit(table, np.arange(300)).notes_[0]
