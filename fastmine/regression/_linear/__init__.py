"""Numerical parts that the linear models share."""
