"""Labels, ticks and legends that stay readable when they are many or long."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastmine._runtime.extras import optional_module
from fastmine.plot._canvas import Axes, make_room, plain, shortened

MOST_TICKS, MOST_ENTRIES, LETTERS_ACROSS = 30, 15, 65
LETTER, FITTING_LETTERS = 0.075, 12  # inches; a new figure has room for labels of this length
BLUE, ORANGE, GREY = "#2f6f9f", "#d9822b", "#8a8f98"


def label_ticks(axis: Any, texts: Sequence[str], places: Any = None) -> None:
    """Write `texts` along an axis, by default at 0, 1, 2...; of very many, evenly spaced ones."""
    step = math.ceil(len(texts) / MOST_TICKS) or 1
    places, texts = (range(len(texts)) if places is None else places)[::step], texts[::step]
    letters = len(texts) * (1 + max(map(len, texts), default=0))
    slanted = axis.axis_name == "x" and letters > LETTERS_ACROSS
    style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(places, texts, **style)
    if slanted:
        make_room(axis.axes, *[0.7 * _excess(texts)] * 2)
    elif axis.axis_name == "y":
        make_room(axis.axes, _excess(texts))


def legend(ax: Axes, artists: Sequence[Any], texts: Sequence[str], title: str = "") -> None:
    if len(texts) > MOST_ENTRIES:
        title = f"{title} (the first {MOST_ENTRIES} of {len(texts):,})".lstrip()
    shown = artists[:MOST_ENTRIES], texts[:MOST_ENTRIES]
    ax.legend(*shown, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    make_room(ax, _excess([title, *shown[1]]))


def _excess(texts: Sequence[str]) -> float:
    return LETTER * max(0, max(map(len, texts), default=0) - FITTING_LETTERS)


def colours(count: int) -> list[Any]:
    """A different colour for each of `count` groups."""
    maps = optional_module("matplotlib", "plot").colormaps
    if count <= 10:
        return list(maps["tab10"].colors[:count])
    return list(map(tuple, maps["turbo"](np.arange(count) * 0.618034 % 1)[:, :3]))


def folded(label: Any, width: int, lines: int) -> str:
    """A label on a few short lines, with an ellipsis if it needs more."""
    rows = textwrap.wrap(str(label), width)
    if len(rows) > lines:
        rows[lines - 1 :] = [" ".join(rows[lines - 1 :])]
    return "\n".join(plain(row, width) for row in rows)


def set_label(items: Iterable[Any], width: int = 48) -> str:
    """The items of a set, on one line or two."""
    names = list(map(str, items))
    share = max(12, (2 * width - 8) // len(names) - 2)  # so that one long name hides no other
    return folded(", ".join(shortened(n, share) for n in names), width, 2)


def rows_axes_size(rows: int, width: float = 7.5) -> tuple[float, float]:
    """Inches for a figure with this many labelled rows."""
    return width, min(40.0, 1.6 + 0.3 * max(rows, 4))


def say_empty(ax: Axes, noun: str) -> Axes:
    ax.text(0.5, 0.5, f"no {noun}", ha="center", color=GREY, transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax
