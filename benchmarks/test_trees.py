import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks import tree_workloads as work
from fastmine.classification import ClassificationTree
from fastmine.regression import M5Rules, ModelTree, RegressionTree
from tests.naive import trees as naive


def time_fit(benchmark, group, fit, X, y):
    benchmark.group = group
    fit(X[:100], y[:100])
    benchmark.pedantic(fit, (X, y), rounds=3)


@pytest.mark.parametrize("library", ["fastmine", "scikit-learn"])
def test_regression_tree(benchmark, library):
    model = DecisionTreeRegressor(min_samples_leaf=4)
    if library == "fastmine":
        model = RegressionTree(min_samples_leaf=4, min_sd_fraction=0, prune=False, smoothing=False)
    time_fit(benchmark, "regression tree", model.fit, *work.friedman(200_000))


@pytest.mark.parametrize("learner", [ClassificationTree, DecisionTreeClassifier])
def test_classification_tree(benchmark, learner):
    time_fit(benchmark, "classification tree", learner().fit, *work.classes(200_000))


@pytest.mark.parametrize("table", work.LARGE_TABLES)
@pytest.mark.parametrize("learner", ["ModelTree", "M5Rules", "Cubist"])
def test_model_tree(benchmark, table, learner):
    ours = {"ModelTree": ModelTree, "M5Rules": M5Rules}
    model = ours[learner]() if learner in ours else pytest.importorskip("cubist").Cubist()
    title, X, y = work.large_table(table)
    time_fit(benchmark, title, model.fit, X, y)


@pytest.mark.parametrize("library", ["fastmine", "naive"])
def test_small_model_tree(benchmark, library):
    def naive_fit(X, y):
        return naive.m5(X, y, np.ones(len(y)), lines=True)

    fit = ModelTree().fit if library == "fastmine" else naive_fit
    time_fit(benchmark, "model tree, 300 rows", fit, *work.friedman(300))
