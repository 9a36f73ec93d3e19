"""What all the pictures share."""

import os
from typing import Any, TypeAlias

from fastmine._runtime.extras import optional_module
from fastmine.results.files import replacing

Axes: TypeAlias = Any  # matplotlib is optional, so it is imported only when something is drawn


def axes(ax: Axes | None, size: tuple[float, float] = (7.0, 4.5)) -> Axes:
    """The caller's axes, or those of a new figure of `size` inches."""
    if ax is not None:
        return ax
    pyplot = optional_module("matplotlib.pyplot", "plot")
    ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(label: Any, longest: int | None = 40) -> str:
    """A user's label as matplotlib must get it to draw it as it is, shortened if it is long."""
    text = str(label)
    if longest is not None and len(text) > longest:
        text = text[: longest - 1] + "…"
    return text.replace("$", r"\$")


def save(ax: Axes, path: str | os.PathLike[str]) -> None:
    """Write the figure in the format of the path's ending; a failure leaves an old file alone."""
    with replacing(path) as draft:
        ax.figure.savefig(draft, dpi=120, format=os.path.splitext(path)[1][1:] or "png")


def dots(count: int) -> dict[str, Any]:
    """The style of a scatter of `count` points: the more there are, the smaller and fainter."""
    crowding = max(1.0, count / 200) ** 0.35
    return {
        "s": 20 / crowding,
        "alpha": 0.75 / crowding,
        "linewidths": 0,
        "rasterized": count > 5000,
    }
