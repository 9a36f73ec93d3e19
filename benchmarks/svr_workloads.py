"""Workloads and contenders for support vector regression."""

from sklearn import svm
from sklearn.datasets import make_friedman1

from fastmine.regression import SVR

ROWS = 10_000
OPTIONS = {"C": 10, "epsilon": 0.1, "tol": 1e-3, "cache_size": 200}
ESTIMATORS = {"fastmine": SVR, "sklearn": svm.SVR}


def friedman(n_rows=ROWS, standardised=False):
    X, y = make_friedman1(n_rows, n_features=10, noise=1.0, random_state=0)
    if standardised:
        return (X - X.mean(axis=0)) / X.std(axis=0), (y - y.mean()) / y.std()
    return X, y
