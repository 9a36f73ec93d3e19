import copy

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from fastmine.evaluation import Bootstrap, Holdout, KFold, LeaveOneOut, RandomSubsampling
from fastmine.regression import LinearRegression

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(503, 2)), RNG.lognormal(size=503)
SEEDED = [
    Holdout(),
    Holdout(stratified=True),
    RandomSubsampling(3, test_size=50),
    KFold(4, n_repeats=2),
    KFold(4, stratified=True, n_repeats=2),
    Bootstrap(3),
]


def held_out(splitter, y=Y):
    return [test.tolist() for _, test in splitter.split(X[: len(y)], y)]


@pytest.mark.parametrize("splitter", [*SEEDED, LeaveOneOut()], ids=repr)
def test_scikit_learn_takes_them(splitter):
    x, y = X[:60], Y[:60]
    scores = cross_val_score(LinearRegression(), x, y, cv=splitter, scoring="neg_max_error")
    assert len(scores) == splitter.get_n_splits(x) and np.isfinite(scores).all()
    for train, test in splitter.split(x, y):
        assert sorted([*set(train), *test]) == list(range(60))


@pytest.mark.parametrize("splitter", SEEDED, ids=repr)
def test_the_seed_decides(splitter):
    other = copy.copy(splitter)
    other.random_state = 1
    assert held_out(splitter) == held_out(splitter) != held_out(other)


def test_folds_of_a_numeric_target_have_like_means():
    def scatter(splitter):
        return np.std([np.log(Y[test]).mean() for test in held_out(splitter)])

    folds = held_out(KFold(stratified=True))
    assert np.sort(np.concatenate(folds)).tolist() == list(range(503))
    assert set(map(len, folds)) == {50, 51}
    assert scatter(KFold(stratified=True)) < scatter(KFold()) / 2
    assert scatter(RandomSubsampling(stratified=True)) < scatter(RandomSubsampling()) / 2


def test_classes_are_shared_out_even_with_a_rare_one():
    y = np.array(["a"] * 40 + ["b"] * 10 + ["c"])
    for labels in (y, y[:-1]):
        folds = held_out(KFold(5, stratified=True), labels)
        assert [np.sum(labels[test] == "b") for test in folds] == [2] * 5
    assert np.sum(y[held_out(Holdout(10, stratified=True), y[:-1])[0]] == "b") == 2


def test_the_bootstrap_draws_632_in_1000():
    assert np.mean(list(map(len, held_out(Bootstrap(100))))) / 503 == pytest.approx(
        0.368, abs=0.005
    )
    assert all(held_out(Bootstrap(), Y[:2]))


def test_refusals():
    with pytest.raises(ValueError, match="3 rows cannot fill 10 folds"):
        KFold().split(X[:3])
    with pytest.raises(ValueError, match="need y"):
        KFold(stratified=True).split(X)
    with pytest.raises(ValueError, match="GroupKFold"):
        KFold().split(X, Y, groups=Y > 1)
