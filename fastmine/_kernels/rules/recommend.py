"""The items that the best matching rules add to a basket.

Rules are numbered from the best. They are filed under the rarest item of their antecedent, on one
shelf for each item that they offer. A shelf is best first, so it is left at its first match, or as
soon as it cannot better the picks so far.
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
    first_shelf: Longs  # item i has the shelves from first_shelf[i] up to first_shelf[i + 1]
    first_offer: Longs  # and shelf s the offers from first_offer[s] up to first_offer[s + 1]
    picks: Longs  # for each offer
    antecedents: Ints


@kernel(inline=True)
def _holds(catalogue: Catalogue, antecedent: int, held: Bytes) -> bool:
    at, end = catalogue.offsets[antecedent], catalogue.offsets[antecedent + 1]
    while at < end and held[catalogue.codes[at]]:
        at += 1
    return at == end


@kernel(inner=True)
def _try_shelf(catalogue: Catalogue, shelf: int, held: Bytes, picks: Longs) -> None:
    first = catalogue.first_offer[shelf]
    item = catalogue.picks[first] & ITEM_MASK
    if held[item] or catalogue.picks[first] > picks[picks.size - 1]:
        return
    place = 0  # of the pick to beat: the item's own, or else the last
    while place < picks.size - 1 and picks[place] != NO_PICK and picks[place] & ITEM_MASK != item:
        place += 1
    for offer in range(first, catalogue.first_offer[shelf + 1]):
        pick = catalogue.picks[offer]
        if pick > picks[place]:
            return
        if _holds(catalogue, catalogue.antecedents[offer], held):
            while place and pick < picks[place - 1]:
                picks[place] = picks[place - 1]
                place -= 1
            picks[place] = pick
            return


@kernel
def pick_items(
    catalogue: Catalogue, offsets: Longs, items: Ints, held: Bytes, out: Longs, stop: Longs
) -> None:
    """Fill each basket's row of `out`, which is all NO_PICK."""
    for row in range(out.shape[0]):
        if is_set(stop):
            return
        basket = items[offsets[row] : offsets[row + 1]]
        for i in range(basket.size):
            held[basket[i]] = 1
        for i in range(basket.size):
            shelves = catalogue.first_shelf[basket[i] :]
            for shelf in range(shelves[0], shelves[1]):
                _try_shelf(catalogue, shelf, held, out[row])
        for i in range(basket.size):
            held[basket[i]] = 0
