"""Regressors that follow scikit-learn's protocol and take arrays or data frames."""

from fastmine.regression.baseline import Baseline

__all__ = [
    "Baseline",
]
