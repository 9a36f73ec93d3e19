"""Parse lines of plain integers, taking up to eight digits at a time in one machine word."""

import numpy as np

from fastmine._runtime.arrays import Bytes, Longs
from fastmine._runtime.intrinsics import lowest_bit
from fastmine._runtime.kernel import kernel

TAB, NEWLINE, SPACE, MINUS, ZERO, NINE = b"\t\n -09"
MAX_DIGITS = 18  # any number this long fits in int64
PADDING = 8  # bytes after the last newline, so that a word can be loaded anywhere before it
NOT_INTEGERS = -1

EACH_BYTE = 0x0101010101010101
ZEROS = np.uint64(ZERO * EACH_BYTE)
HIGH_BITS = np.uint64(0x80 * EACH_BYTE)
TEN_TO_HIGH_BIT = np.uint64((0x80 - 10) * EACH_BYTE)


@kernel(inline=True)
def read_digits(text: Bytes, start: int) -> tuple[int, int]:
    """The value and the length of the run of digits at `start`."""
    word = np.uint64(0)
    for i in range(8):
        word |= np.uint64(text[np.uint64(start + i)]) << np.uint64(8 * i)
    word ^= ZEROS
    length = lowest_bit(((word + TEN_TO_HIGH_BIT) | word) & HIGH_BITS) >> 3
    # Shift out what follows the digits, then join neighbours into groups of 2, 4 and 8.
    word <<= np.uint64((64 - 8 * length) & 63)
    word = (word * np.uint64(10) + (word >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
    word = (word * np.uint64(100) + (word >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
    word = (word * np.uint64(10000) + (word >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
    value = int(np.int64(word))
    while 8 <= length <= MAX_DIGITS and ZERO <= text[start + length] <= NINE:
        value = 10 * value + (text[start + length] - ZERO)
        length += 1
    return value, length


@kernel
def parse_integers(text: Bytes, separator: int, values: Longs, ends: Longs) -> int:
    """Store the integers of `text` in `values`, and where each line's end in `ends`.

    `text` is whole lines and then PADDING. Returns the number of values, or NOT_INTEGERS if a
    field is empty or is anything but an integer written the way Python prints it.
    """
    position = count = line = 0
    after_value = False  # a separator or the end of the line must come next
    line_start = 0
    while position < text.size - PADDING:
        byte = text[np.uint64(position)]
        if byte >= MINUS and byte != separator:
            negative = byte == MINUS
            if negative:
                position += 1
                byte = text[position]
            value, length = read_digits(text, position)
            is_padded = (byte == ZERO) & ((length > 1) | negative)
            if after_value or is_padded or not 0 < length <= MAX_DIGITS:
                return NOT_INTEGERS
            values[np.uint64(count)] = -value if negative else value
            count += 1
            position += length
            if text[np.uint64(position)] == separator:
                position += 1
            else:
                after_value = True
            continue
        if byte == NEWLINE:
            if separator != SPACE and count > line_start and not after_value:
                return NOT_INTEGERS
            ends[line] = line_start = count
            line += 1
            after_value = False
        elif (separator == SPACE and (byte == SPACE or byte == TAB)) or (
            byte == separator and after_value
        ):
            after_value = False
        elif byte != SPACE:
            return NOT_INTEGERS
        position += 1
    return count
