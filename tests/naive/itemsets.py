"""Itemsets and rules straight from their definitions."""

from collections import Counter
from fractions import Fraction
from itertools import combinations


def count(baskets, items):
    return sum(items <= basket for basket in baskets)


def frequent(baskets, min_count):
    """Grow itemsets an item at a time, and count each by a scan of all baskets."""
    baskets = [frozenset(basket) for basket in baskets]
    seen = Counter(item for basket in baskets for item in basket)
    singles = sorted(item for item in seen if seen[item] >= min_count)
    found, level = {}, [(item,) for item in singles]
    while level:
        counts = {grown: count(baskets, frozenset(grown)) for grown in level}
        kept = [grown for grown in level if counts[grown] >= min_count]
        found.update((frozenset(grown), counts[grown]) for grown in kept)
        level = [(*grown, item) for grown in kept for item in singles if item > grown[-1]]
    return found


def itemsets(
    baskets,
    min_count,
    kind="all",
    min_length=1,
    max_length=None,
    require=(),
    exclude=(),
    min_cross_support=0,
):
    found = frequent([set(basket) - set(exclude) for basket in baskets], min_count)
    items = set().union(*found)

    def is_of_kind(itemset):
        larger = [found[itemset | {item}] for item in items - itemset if itemset | {item} in found]
        return {"all": True, "closed": found[itemset] not in larger, "maximal": not larger}[kind]

    def is_balanced(itemset):
        counts = [found[frozenset([item])] for item in itemset]
        return Fraction(min(counts), max(counts)) >= Fraction(str(min_cross_support))

    return {
        itemset: number
        for itemset, number in found.items()
        if min_length <= len(itemset) <= (max_length or len(itemset))
        and itemset >= set(require)
        and is_of_kind(itemset)
        and is_balanced(itemset)
    }


def by_intersection(baskets, min_count, kind):
    """Closed sets are what some baskets have in common. Quick where baskets are few and long."""
    baskets, common = list(map(frozenset, baskets)), set()
    for basket in baskets:
        common |= {basket, *(basket & earlier for earlier in common)}
    found = {itemset: count(baskets, itemset) for itemset in common if itemset}
    found = {itemset: number for itemset, number in found.items() if number >= min_count}
    if kind == "closed":
        return found
    return {itemset: n for itemset, n in found.items() if not any(itemset < s for s in found)}


def rules(
    baskets,
    unions,
    min_confidence=0,
    min_lift=0,
    antecedent=None,
    consequent=None,
    max_consequent_length=None,
):
    """{(antecedent, consequent): (count, confidence, lift)}, in exact fractions."""
    baskets = [frozenset(basket) for basket in baskets]
    found = {}
    for union in unions:
        both = count(baskets, union)
        for size in range(1, min(len(union) - 1, max_consequent_length or len(union)) + 1):
            for right in map(frozenset, combinations(union, size)):
                left = union - right
                if antecedent is not None and not left <= set(antecedent):
                    continue
                if consequent is not None and not right <= set(consequent):
                    continue
                confidence = Fraction(both, count(baskets, left))
                lift = confidence / Fraction(count(baskets, right), len(baskets))
                if confidence >= Fraction(str(min_confidence)) and lift >= Fraction(str(min_lift)):
                    found[left, right] = (both, confidence, lift)
    return found


def top(counts, k):
    cut = sorted(counts.values(), reverse=True)[:k][-1:]
    return {key: number for key, number in counts.items() if number >= cut[0]}
