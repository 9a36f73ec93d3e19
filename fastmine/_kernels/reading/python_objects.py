"""Read Python lists of lists through CPython's stable C interface.

This is several times quicker than any way that builds an object or runs an iterator for each item.
Objects are given by address. The GIL is held throughout, and only exact built-in types are
touched, so no Python code can run and nothing can change or be freed under the kernel.
"""

import ctypes
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastmine._runtime.arrays import Longs
from fastmine._runtime.kernel import kernel

# The kernel is given the addresses of these types, in this order.
KNOWN_TYPES = (list, tuple, int, str, float, type(None))
LIST, TUPLE, INT, STR, FLOAT, NONE = range(6)
# What reading gives in place of a count.
UNSUPPORTED = -1

# A type pointer ends the header that all objects share.
_TYPE_OFFSET = object.__basicsize__ - ctypes.sizeof(ctypes.c_void_p)
_OBJECT = _SIZE = types.intp

take_gil = types.ExternalFunction("PyGILState_Ensure", types.intc())
release_gil = types.ExternalFunction("PyGILState_Release", types.void(types.intc))
list_size = types.ExternalFunction("PyList_Size", _SIZE(_OBJECT))
list_item = types.ExternalFunction("PyList_GetItem", _OBJECT(_OBJECT, _SIZE))
tuple_size = types.ExternalFunction("PyTuple_Size", _SIZE(_OBJECT))
tuple_item = types.ExternalFunction("PyTuple_GetItem", _OBJECT(_OBJECT, _SIZE))
dict_size = types.ExternalFunction("PyDict_Size", _SIZE(_OBJECT))
dict_get = types.ExternalFunction("PyDict_GetItemWithError", _OBJECT(_OBJECT, _OBJECT))
dict_set = types.ExternalFunction("PyDict_SetItem", types.intc(_OBJECT, _OBJECT, _OBJECT))
int_value = types.ExternalFunction("PyLong_AsSsize_t", _SIZE(_OBJECT))
new_int = types.ExternalFunction("PyLong_FromSize_t", _OBJECT(_SIZE))
drop_reference = types.ExternalFunction("Py_DecRef", types.void(_OBJECT))
pending_error = types.ExternalFunction("PyErr_Occurred", _OBJECT())
clear_error = types.ExternalFunction("PyErr_Clear", types.void())


@intrinsic
def type_of(typing_context: Any, address: Any) -> Any:
    """The address of an object's type."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = args[0].type
        field = builder.add(args[0], ir.Constant(word, _TYPE_OFFSET))
        return builder.load(builder.inttoptr(field, word.as_pointer()), typ=word)

    return _OBJECT(_OBJECT), generate


@kernel(inline=True)
def look_up(codes: int, label: int) -> int:
    """The code of a label in the dict `codes`, where a new label gets the next one."""
    code = dict_get(codes, label)
    if code == 0:
        code = new_int(dict_size(codes))
        if code == 0:
            return -1
        failed = dict_set(codes, label, code)
        drop_reference(code)
        if failed:
            return -1
    return int_value(code)


@kernel(inline=True)
def read_basket(basket: int, is_list: bool, codes: int, known: Longs, out: Longs) -> bool:
    """Fill `out` from one basket; return whether all its items could be read."""
    int_type = known[INT]
    for i in range(out.size):
        item = list_item(basket, i) if is_list else tuple_item(basket, i)
        kind = type_of(item)
        if codes == 0 and kind == int_type:
            value = int_value(item)
        elif codes != 0 and (
            kind == known[STR] or kind == int_type or kind == known[FLOAT] or kind == known[NONE]
        ):
            value = look_up(codes, item)
        else:
            return False
        if value == -1 and pending_error() != 0:
            clear_error()
            return False
        out[i] = value
    return True


@kernel
def read_lists(baskets: int, first: int, codes: int, known: Longs, ends: Longs, out: Longs) -> int:
    """Copy baskets, from number `first` of the list `baskets`, into `out` for as long as they fit.

    With `codes` 0, items must be integers, and are stored as they are. Otherwise their codes in
    that dict are stored. `ends[i]` gets the position in `out` where the i-th basket read ends.
    Returns the number of baskets read, or UNSUPPORTED.
    """
    state = take_gil()
    count = 0
    end = 0
    while count < ends.size and first + count < list_size(baskets):
        basket = list_item(baskets, first + count)
        is_list = type_of(basket) == known[LIST]
        if not is_list and type_of(basket) != known[TUPLE]:
            count = UNSUPPORTED
            break
        start = end
        end += list_size(basket) if is_list else tuple_size(basket)
        if end > out.size:
            break
        if not read_basket(basket, is_list, codes, known, out[start:end]):
            count = UNSUPPORTED
            break
        ends[count] = end
        count += 1
    release_gil(state)
    return count
