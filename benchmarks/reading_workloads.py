"""Generated files and lists for the reading benchmarks."""

import itertools

import numpy as np

import fastmine as fm


def generated_lists(n_baskets=100_000):
    """Lists of integers as a program would get them from a file: each one its own object."""
    return [list(map(int, line.split())) for line in _lines(n_baskets)]


def write_basket_file(path, n_baskets):
    with open(path, "w") as file:
        file.writelines(_lines(n_baskets))
    return path


def write_long_file(path, n_baskets, basket="{}", item=""):
    """`basket` is the format of an id, and `item` what stands before the number of an item."""
    with open(path, "w") as file:
        file.write("basket,item\n")
        for number, line in enumerate(_lines(n_baskets)):
            start = f"{basket.format(number)},{item}"
            file.write(start + line.replace(" ", f"\n{start}"))
    return path


def encoded_size(baskets):
    return baskets.offsets.nbytes + baskets.items.nbytes


def _lines(n_baskets):
    """Baskets of about ten of 20,000 items. Past 100,000 they repeat, which is quick to write."""
    baskets = fm.random_baskets(min(n_baskets, 100_000), 20_000, 10, n_patterns=20_000)
    lines = [" ".join(map(str, basket)) + "\n" for basket in baskets[np.diff(baskets.offsets) > 0]]
    return itertools.islice(itertools.cycle(lines), n_baskets)
