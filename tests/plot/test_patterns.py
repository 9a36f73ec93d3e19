import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest

import fastmine as fm
from fastmine import plot

AWKWARD = [["$5 to $10 " + "long " * 50, "a$^{$b", "_x"], ["_x"]]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def rules():
    return fm.association_rules(fm.shop_baskets(2000), 0.02, 0.5)


def texts(labels):
    return [label.get_text() for label in labels]


def test_item_and_itemset_frequencies():
    baskets = [["a", "b"], ["b"], ["b", "c"], ["a", "b"]]
    ax = plot.item_frequencies(baskets, top=2)
    assert texts(ax.get_yticklabels()) == ["b", "a"]
    assert [bar.get_width() for bar in ax.patches] == [1, 0.5]
    ax = fm.frequent_itemsets(baskets, 0.5, min_length=2).plot()
    assert texts(ax.get_yticklabels()) == ["a, b"]


def test_pattern_counts():
    baskets = [["a", "b", "c"], ["a", "b"], ["a"], ["d"]]
    lines = plot.pattern_counts(baskets, [0.25, 0.5]).lines
    assert [list(line.get_ydata()) for line in lines] == [[3, 8], [2, 4], [1, 2]]
    (line,) = plot.pattern_counts([range(60), [0], [0, 1]], kinds="all").lines
    assert list(line.get_ydata()) == [1, 3]  # and not the 2**60 of the next step


def test_scatter_has_each_point_in_the_colour_of_its_best_rule(rules):
    points = rules.plot().collections[0]
    drawn = dict(zip(map(tuple, points.get_offsets().tolist()), points.get_array(), strict=True))
    assert drawn == {(r.support, r.confidence): r.lift for r in rules.sort("lift", False)}


def test_matrix_puts_rules_at_their_sides(rules):
    ax = rules.plot("matrix", top=8)
    rows, columns = texts(ax.get_yticklabels()), texts(ax.get_xticklabels())
    drawn = [(rows[int(y)], columns[int(x)]) for x, y in ax.collections[0].get_offsets()]
    best = rules.sort("lift").head(8)
    assert drawn == [tuple(", ".join(sorted(side)) for side in rule[:2]) for rule in best]


def test_graph_has_an_arrow_an_item_and_no_overlaps(rules):
    ax, best = rules.plot("graph", top=25), rules.sort("lift").head(25)
    ax.figure.canvas.draw()
    labels = [text for text in ax.texts if text.get_text()]
    assert set(texts(labels)) == set().union(*best["itemset"])
    assert len(ax.texts) - len(labels) == best["length"].sum()
    boxes = [label.get_window_extent() for label in labels]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_simpson_shows_both_shares():
    check = fm.simpson_check([["x", "y"], ["x"], ["y"], ["x", "y"], []], "x", "y", list("aaabb"))
    ax = check.plot()
    assert texts(ax.get_yticklabels()) == ["a", "b", "(pooled)"]
    without, holding = (dots.get_offsets()[:, 0] for dots in ax.collections[1:])
    assert np.allclose([without, holding], [[1, 0, 1 / 2], [1 / 2, 1, 2 / 3]])


@pytest.mark.parametrize("baskets", [AWKWARD, [["a", "b"]], []])
def test_awkward_input_draws_on_the_given_axes(baskets):
    rules = fm.association_rules(baskets, 0.1)
    pictures = [
        lambda ax: plot.item_frequencies(baskets, ax=ax),
        lambda ax: plot.pattern_counts(baskets, ax=ax),
        lambda ax: rules.plot(ax=ax, y="conviction", color="odds_ratio"),
        lambda ax: rules.plot("matrix", ax, color="conviction"),
        lambda ax: rules.plot("graph", ax, top=3),
    ]
    if baskets is AWKWARD:
        pictures.append(fm.simpson_check(baskets, "a$^{$b", "_x", ["$^{$", None], 0.5).plot)
    figure, grid = plt.subplots(2, 3)
    for draw, ax in zip(pictures, grid.flat, strict=False):
        assert draw(ax) is ax
    figure.canvas.draw()
    assert figure.get_size_inches().tolist() == plt.rcParams["figure.figsize"]


@pytest.mark.parametrize("kind", ["scatter", "matrix", "graph"])
def test_a_colour_must_be_a_measure(rules, kind):
    with pytest.raises(ValueError, match="color must be a measure"):
        rules.plot(kind, color="consequent")
