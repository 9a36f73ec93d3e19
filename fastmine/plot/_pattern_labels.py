"""What the pictures of patterns share."""

import textwrap
from collections.abc import Iterable
from typing import Any

from fastmine.plot._canvas import Axes, plain

BLUE, ORANGE, GREY = "#2f6f9f", "#d9822b", "#8a8f98"


def folded(label: Any, width: int, lines: int) -> str:
    """A label on a few short lines, ending in an ellipsis if it needs more."""
    rows = textwrap.wrap(str(label), width)
    if len(rows) > lines:
        rows[lines - 1 :] = [" ".join(rows[lines - 1 :])]
    return "\n".join(plain(row, width) for row in rows)


def set_label(items: Iterable[Any], width: int = 48) -> str:
    """The items of a set, on one line or two."""
    names = list(map(str, items))
    share = max(12, (2 * width - 8) // len(names) - 2)  # so that one long name hides no other
    return folded(
        ", ".join(n if len(n) <= share else n[: share - 1] + "…" for n in names), width, 2
    )


def rows_axes_size(rows: int, width: float = 7.5) -> tuple[float, float]:
    """Inches for a figure with this many labelled rows."""
    return width, min(40.0, 1.6 + 0.3 * max(rows, 4))


def say_empty(ax: Axes, noun: str) -> Axes:
    ax.text(0.5, 0.5, f"no {noun}", ha="center", color=GREY, transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax
