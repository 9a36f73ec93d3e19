"""Number distinct values in order of first appearance, with open-addressing hash tables."""

import numpy as np

from fastmine._runtime.arrays import Bytes, Ints, Longs
from fastmine._runtime.kernel import kernel

# 2**64 over the golden ratio spreads runs of consecutive values evenly (Knuth, TAOCP 6.4).
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
FNV_PRIME = np.uint64(0x100000001B3)


@kernel
def number_integers(
    values: Longs, codes: Ints, slots: Ints, bits: int, keys: Longs, used: int
) -> tuple[int, int]:
    """Store the code of each value; return how many values are done and how many keys are used.

    `slots` has 2**bits codes, -1 where free, and `keys[code]` is the value of a code. Stops early
    when `keys`, which must be shorter than `slots`, is full.
    """
    shift = np.uint64(64 - bits)
    mask = np.uint64(slots.size - 1)
    for i in range(values.size):
        value = values[i]
        slot = (np.uint64(value) * GOLDEN) >> shift
        code = slots[slot]
        while code >= 0 and keys[np.uint32(code)] != value:
            slot = (slot + np.uint64(1)) & mask
            code = slots[slot]
        if code < 0:
            if used == keys.size:
                return i, used
            keys[used] = value
            slots[slot] = used
            code = slots[slot]
            used += 1
        codes[i] = code
    return values.size, used


@kernel
def number_texts(
    texts: Bytes, codes: Ints, slots: Ints, bits: int, keys: Bytes, starts: Longs, used: int
) -> int:
    """Store the code of each text, which ends in a NUL; return how many keys are used.

    The text of a code is `keys[starts[code]:starts[code + 1]]`. All arrays must have room for every
    text to be new.
    """
    shift = np.uint64(64 - bits)
    mask = np.uint64(slots.size - 1)
    end = 0
    for i in range(codes.size):
        start, digest = end, np.uint64(0)
        while texts[end]:
            digest = (digest ^ np.uint64(texts[end])) * FNV_PRIME
            end += 1
        end += 1
        text = texts[start:end]
        slot = (digest * GOLDEN) >> shift
        while slots[slot] >= 0 and not _starts_with(keys[starts[slots[slot]] :], text):
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0:
            key = keys[starts[used] :]
            for j in range(text.size):
                key[j] = text[j]
            starts[used + 1] = starts[used] + text.size
            slots[slot] = used
            used += 1
        codes[i] = slots[slot]
    return used


@kernel(inline=True)
def _starts_with(key: Bytes, text: Bytes) -> bool:
    """Both have one NUL, so a shorter key differs before its end is passed."""
    same = 0
    while same < text.size and key[same] == text[same]:
        same += 1
    return same == text.size
