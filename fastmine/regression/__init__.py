"""Regressors that follow scikit-learn's protocol and take arrays or data frames."""

from fastmine.regression.baseline import Baseline
from fastmine.regression.basis import BasisExpansion
from fastmine.regression.components import PCR, PLS
from fastmine.regression.lasso import Lasso, LassoCV, lasso_path
from fastmine.regression.linear import LinearRegression
from fastmine.regression.ridge import Ridge, RidgeCV
from fastmine.regression.selection import ForwardSelection
from fastmine.regression.trees import M5Rules, ModelTree, RegressionTree

__all__ = [
    "PCR",
    "PLS",
    "Baseline",
    "BasisExpansion",
    "ForwardSelection",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "M5Rules",
    "ModelTree",
    "RegressionTree",
    "Ridge",
    "RidgeCV",
    "lasso_path",
]
