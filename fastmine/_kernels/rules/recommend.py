"""The items that the best matching rules add to a basket.

Rules are numbered from the best. Each antecedent is filed under its rarest item, and every list is
best first, so it is left as soon as it cannot better the picks so far.
"""

from typing import NamedTuple

import numpy as np

from fastmine._runtime.arrays import Bytes, Ints, Longs
from fastmine._runtime.intrinsics import is_set
from fastmine._runtime.kernel import kernel

# A pick is a rule's number above an item's code, so that the lower pick is the better.
ITEM_BITS = 32
ITEM_MASK = (1 << ITEM_BITS) - 1
NO_PICK = np.iinfo(np.int64).max


class Catalogue(NamedTuple):
    offsets: Longs  # of the sets
    codes: Ints
    filed: Longs  # item i has the antecedents antecedents[filed[i]:filed[i + 1]]
    antecedents: Ints
    first_rule: Longs  # set s is the antecedent of rules[first_rule[s]:first_rule[s + 1]]
    rules: Ints
    consequents: Ints  # for each rule


@kernel(inner=True)
def _offer(picks: Longs, pick: int) -> None:
    """Put a pick that beats the last in its place, unless its item has a better one."""
    place = 0
    while picks[place] != NO_PICK and place < picks.size - 1:
        if picks[place] & ITEM_MASK == pick & ITEM_MASK:
            break
        place += 1
    if pick < picks[place]:
        while place and pick < picks[place - 1]:
            picks[place] = picks[place - 1]
            place -= 1
        picks[place] = pick


@kernel(inner=True)
def _apply(catalogue: Catalogue, antecedent: int, held: Bytes, picks: Longs) -> None:
    offsets, codes = catalogue.offsets, catalogue.codes
    for at in range(offsets[antecedent], offsets[antecedent + 1]):
        if not held[codes[at]]:
            return
    for place in range(catalogue.first_rule[antecedent], catalogue.first_rule[antecedent + 1]):
        rule = np.int64(catalogue.rules[place])
        if rule << ITEM_BITS > picks[picks.size - 1]:
            return
        consequent = catalogue.consequents[rule]
        for at in range(offsets[consequent], offsets[consequent + 1]):
            if not held[codes[at]]:
                _offer(picks, rule << ITEM_BITS | codes[at])


@kernel
def pick_items(
    catalogue: Catalogue, offsets: Longs, items: Ints, held: Bytes, out: Longs, stop: Longs
) -> None:
    """Fill each basket's row of `out`, which is all NO_PICK. Negative items are unknown ones."""
    for row in range(out.shape[0]):
        if is_set(stop):
            return
        basket, picks = items[offsets[row] : offsets[row + 1]], out[row]
        for i in range(basket.size):
            if basket[i] >= 0:
                held[basket[i]] = 1
        for i in range(basket.size):
            if basket[i] >= 0:
                for place in range(catalogue.filed[basket[i]], catalogue.filed[basket[i] + 1]):
                    antecedent = catalogue.antecedents[place]
                    best = np.int64(catalogue.rules[catalogue.first_rule[antecedent]])
                    if best << ITEM_BITS > picks[picks.size - 1]:
                        break
                    _apply(catalogue, antecedent, held, picks)
        for i in range(basket.size):
            if basket[i] >= 0:
                held[basket[i]] = 0
