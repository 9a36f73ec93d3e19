"""Pictures. Each function takes an optional matplotlib `ax` and returns the axes it drew on."""

import importlib
from typing import Any

from fastmine.plot.frequencies import item_frequencies, itemset_frequencies, pattern_counts
from fastmine.plot.graph import rule_graph
from fastmine.plot.linear import coefficient_path
from fastmine.plot.rules import rule_matrix, rule_scatter
from fastmine.plot.simpson import simpson_groups
from fastmine.plot.trees import tree_diagram

# These load on first use, so that drawing patterns does not import scikit-learn.
_HOMES = {
    **dict.fromkeys(["area", "bar", "histogram", "line", "pie"], "columns"),
    **dict.fromkeys(["mosaic", "scatter"], "pairs"),
    **dict.fromkeys(["dendrogram", "elbow", "profiles"], "clusters"),
    **dict.fromkeys(["confusion", "decision_boundary"], "classes"),
    **dict.fromkeys(["predicted_vs_actual", "residual_qq", "residuals"], "errors"),
    **dict.fromkeys(["bias_and_variance", "learner_errors"], "scores"),
    "fitted_curves": "curves",
}

__all__ = [
    "coefficient_path",
    "item_frequencies",
    "itemset_frequencies",
    "pattern_counts",
    "rule_graph",
    "rule_matrix",
    "rule_scatter",
    "simpson_groups",
    "tree_diagram",
]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"fastmine.plot.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fastmine.plot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
