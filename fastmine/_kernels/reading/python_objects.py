"""Read Python lists of lists the way a C extension does.

This is several times quicker than any way that builds an object or runs an iterator for each item.
Objects are given by address. The GIL is held throughout, and only exact built-in types are
touched, so no Python code can run and nothing can change or be freed under the kernel.
"""

import ctypes
import sys
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from fastmine._kernels.reading.numbering import GOLDEN
from fastmine._runtime.arrays import Longs
from fastmine._runtime.intrinsics import prefetch
from fastmine._runtime.kernel import kernel

# The kernel is given the addresses of these types, in this order.
KNOWN_TYPES = (list, tuple, int, str, float, type(None))
LIST, TUPLE, INT, STR, FLOAT, NONE = range(6)
UNSUPPORTED = -1  # in place of a count

# Where the fields are that the macros Py_TYPE, Py_SIZE and PySequence_Fast_ITEMS read.
WORD = 8
TYPE_FIELD = object.__basicsize__ - WORD
SIZE_FIELD = object.__basicsize__
LIST_ITEMS_FIELD = SIZE_FIELD + WORD
TUPLE_ITEMS = tuple.__basicsize__

# Objects lie all over memory, so they are fetched this many baskets or items ahead of their use.
BASKETS_AHEAD = 8
ITEMS_AHEAD = 32
KEPT_BITS = 15

_OBJECT = _SIZE = types.intp
take_gil = types.ExternalFunction("PyGILState_Ensure", types.intc())
release_gil = types.ExternalFunction("PyGILState_Release", types.void(types.intc))
dict_size = types.ExternalFunction("PyDict_Size", _SIZE(_OBJECT))
dict_get = types.ExternalFunction("PyDict_GetItemWithError", _OBJECT(_OBJECT, _OBJECT))
dict_set = types.ExternalFunction("PyDict_SetItem", types.intc(_OBJECT, _OBJECT, _OBJECT))
int_value = types.ExternalFunction("PyLong_AsSsize_t", _SIZE(_OBJECT))
new_int = types.ExternalFunction("PyLong_FromSize_t", _OBJECT(_SIZE))
drop_reference = types.ExternalFunction("Py_DecRef", types.void(_OBJECT))
pending_error = types.ExternalFunction("PyErr_Occurred", _OBJECT())
clear_error = types.ExternalFunction("PyErr_Clear", types.void())


def is_usable() -> bool:
    """Whether this interpreter has a GIL, and lays objects out as the kernel expects."""
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    if (
        sys.implementation.name != "cpython"
        or ctypes.sizeof(ctypes.c_void_p) != WORD
        or not has_gil
    ):
        return False

    def word(address: int) -> int:
        return ctypes.c_ssize_t.from_address(address).value

    a_list, a_tuple = [int, str, str], (str, int)
    return (
        (word(id(a_list) + TYPE_FIELD), word(id(a_list) + SIZE_FIELD)) == (id(list), 3)
        and list.__basicsize__ == LIST_ITEMS_FIELD + 2 * WORD
        and word(word(id(a_list) + LIST_ITEMS_FIELD)) == id(int)
        and (word(id(a_tuple) + SIZE_FIELD), word(id(a_tuple) + TUPLE_ITEMS)) == (2, id(str))
    )


@intrinsic
def load(typing_context: Any, address: Any) -> Any:
    """The word at an address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = args[0].type
        return builder.load(builder.inttoptr(args[0], word.as_pointer()), typ=word)

    return _OBJECT(_OBJECT), generate


@kernel(inline=True)
def gather_items(baskets: int, first: int, known: Longs, ends: Longs, out: Longs) -> int:
    """Store the addresses of the items of as many baskets as fit; return how many baskets."""
    left = min(ends.size, load(baskets + SIZE_FIELD) - first)
    slots = load(baskets + LIST_ITEMS_FIELD) + WORD * first
    end = 0
    for count in range(left):
        if count + 2 * BASKETS_AHEAD < left:
            prefetch(load(slots + WORD * (count + 2 * BASKETS_AHEAD)) + SIZE_FIELD)
            soon = load(slots + WORD * (count + BASKETS_AHEAD))
            if load(soon + TYPE_FIELD) == known[LIST]:
                prefetch(load(soon + LIST_ITEMS_FIELD))
        basket = load(slots + WORD * count)
        if load(basket + TYPE_FIELD) == known[LIST]:
            items = load(basket + LIST_ITEMS_FIELD)
        elif load(basket + TYPE_FIELD) == known[TUPLE]:
            items = basket + TUPLE_ITEMS
        else:
            return UNSUPPORTED
        length = load(basket + SIZE_FIELD)
        if end + length > out.size:
            return count
        row = out[end : end + length]
        for i in range(length):
            row[i] = load(items + WORD * i)
        end += length
        ends[count] = end
    return max(left, 0)


@kernel(inline=True)
def look_up(codes: int, label: int, kept: Longs) -> int:
    """The code of a label in the dict `codes`, where a new label gets the next one."""
    slot = np.uint64(label) * GOLDEN >> np.uint64(64 - KEPT_BITS)
    if kept[slot, 0] == label:
        return kept[slot, 1]
    code = dict_get(codes, label)
    if code == 0:
        code = new_int(dict_size(codes))
        if code == 0:
            return -1
        failed = dict_set(codes, label, code)
        drop_reference(code)
        if failed:
            return -1
        kept[slot, 0], kept[slot, 1] = label, int_value(code)
    return int_value(code)


@kernel(inline=True)
def convert_items(items: Longs, codes: int, known: Longs, kept: Longs) -> bool:
    """Replace each address by the item's value or code; return whether all could be."""
    int_type = known[INT]
    ahead = items[ITEMS_AHEAD:]
    for i in range(items.size):
        if i < ahead.size:
            prefetch(ahead[i] + SIZE_FIELD)
        kind = load(items[i] + TYPE_FIELD)
        if codes == 0 and kind == int_type:
            items[i] = int_value(items[i])
        elif codes != 0 and (
            kind == known[STR] or kind == int_type or kind == known[FLOAT] or kind == known[NONE]
        ):
            items[i] = look_up(codes, items[i], kept)
        else:
            return False
        if items[i] == -1 and pending_error() != 0:
            clear_error()
            return False
    return True


@kernel
def read_lists(
    baskets: int, first: int, codes: int, known: Longs, kept: Longs, ends: Longs, out: Longs
) -> int:
    """Copy baskets, from number `first` of the list `baskets`, into `out` for as long as they fit.

    With `codes` 0, items must be integers, and are stored as they are. Otherwise their codes in
    that dict are stored. `ends[i]` gets the position in `out` where the i-th basket read ends.
    `kept` maps the addresses of some of the dict's keys, which it keeps alive, to their codes.
    Returns the number of baskets read, or UNSUPPORTED.
    """
    state = take_gil()
    count = gather_items(baskets, first, known, ends, out)
    if count > 0 and not convert_items(out[: ends[count - 1]], codes, known, kept):
        count = UNSUPPORTED
    release_gil(state)
    return count
