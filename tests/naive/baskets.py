"""Baskets by sets, dicts and string splitting."""

from collections import Counter


def as_sets(baskets):
    return [{item for item in basket if item is not None and item == item} for basket in baskets]


def item_counts(baskets):
    return Counter(item for basket in as_sets(baskets) for item in basket)


def split_loop(path):
    with open(path) as file:
        return [list(map(int, line.split())) for line in file if not line.isspace()]


def integer_lines(text, separator):
    """The integers of each line that is not blank, or None unless all are written plainly."""
    lines = []
    for line in text.split("\n"):
        if separator == " ":
            cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
        else:
            cells = [cell.strip(" ") for cell in line.split(separator)] if line.strip(" ") else []
        for cell in cells:
            digits = cell.removeprefix("-")
            if not (digits.isdigit() and len(digits) <= 18 and str(int(cell)) == cell):
                return None
        if cells:
            lines.append([int(cell) for cell in cells])
    return lines


def grouped(pairs):
    """{basket: set of items} for (basket, item) pairs, in order of first appearance."""
    baskets = {}
    for basket, item in pairs:
        baskets.setdefault(basket, set()).add(item)
    return baskets
