"""Ticks and legends that stay readable with many or long labels."""

import datetime
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmine._runtime.arrays import Floats
from fastmine._runtime.extras import optional_module
from fastmine.explore.variables import QUANTITATIVE, Variable
from fastmine.plot._canvas import Axes, plain

MOST_TICKS, MOST_ENTRIES, LETTERS_ACROSS = 30, 15, 65


def label_ticks(axis: Any, texts: Sequence[str], places: Any = None) -> None:
    """Write `texts` along an axis, by default at 0, 1, 2...; of very many, evenly spaced ones."""
    step = math.ceil(len(texts) / MOST_TICKS) or 1
    places, texts = (range(len(texts)) if places is None else places)[::step], texts[::step]
    letters = len(texts) * (1 + max(map(len, texts), default=0))
    slanted = axis.axis_name == "x" and letters > LETTERS_ACROSS
    style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(places, texts, **style)


def legend(ax: Axes, artists: Sequence[Any], texts: Sequence[str], title: str = "") -> None:
    if len(texts) > MOST_ENTRIES:
        title = f"{title} (the first {MOST_ENTRIES} of {len(texts):,})".lstrip()
    shown = artists[:MOST_ENTRIES], texts[:MOST_ENTRIES]
    ax.legend(*shown, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def positions(axis: Any, variable: Variable) -> Floats:
    """Label an axis for a column of numbers, dates or categories; return each row's place on it."""
    axis.set_label_text(plain(variable.name))
    if variable.scale == QUANTITATIVE:
        return variable.numbers()
    levels = variable.levels.tolist()
    if levels and all(isinstance(level, datetime.date) for level in levels):
        dates = optional_module("matplotlib.dates", "plot")
        zone = getattr(levels[0], "tzinfo", None)
        axis.set_major_locator(locator := dates.AutoDateLocator(zone))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
        places = dates.date2num(levels)
    else:
        label_ticks(axis, list(map(plain, levels)))
        places = np.arange(len(levels))
    return np.append(places, np.nan)[variable.codes]


def colours(count: int) -> list[Any]:
    """A different colour for each of `count` groups."""
    maps = optional_module("matplotlib", "plot").colormaps
    if count <= 10:
        return list(maps["tab10"].colors[:count])
    return list(map(tuple, maps["turbo"](np.arange(count) * 0.618034 % 1)[:, :3]))
