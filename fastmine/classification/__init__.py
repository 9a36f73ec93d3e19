"""Classifiers that follow scikit-learn's protocol and take arrays or data frames."""

__all__: list[str] = []
