"""Pictures. Each function takes an optional matplotlib `ax` and returns the axes it drew on."""

from fastmine.plot.linear import coefficient_path

__all__ = [
    "coefficient_path",
]
