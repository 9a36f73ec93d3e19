"""Classifiers that follow scikit-learn's protocol and take arrays or data frames."""

from fastmine.classification.knn import KNNClassifier
from fastmine.classification.trees import ClassificationTree, ThresholdRule

__all__ = [
    "ClassificationTree",
    "KNNClassifier",
    "ThresholdRule",
]
