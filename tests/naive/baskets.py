"""Baskets by sets, dicts and string splitting."""

from collections import Counter


def as_sets(baskets):
    return [{item for item in basket if item is not None and item == item} for basket in baskets]


def item_counts(baskets):
    return Counter(item for basket in as_sets(baskets) for item in basket)
