"""The decorator that compiles every kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

from fastmine._runtime.cache import adopt

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, inner: bool = ..., inline: bool = ..., allocates: bool = ..., reassociate: bool = ...
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None,
    /,
    *,
    inner: bool = False,
    inline: bool = False,
    allocates: bool = False,
    reassociate: bool = False,
) -> Any:
    """Compile a function on its first call, release the GIL while it runs, and cache it on disk.

    inner: only other kernels call it. It gets no machine code of its own, and so compiles sooner.
    inline: an inner kernel whose code always goes into its callers.
    allocates: it may create and return arrays. Other kernels keep no reference counts, so slices
        and tuples of arrays cost them nothing; they must not return an array.
    reassociate: float sums may be reordered and fused, which lets them vectorise.
    """
    inner = inner or inline
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract"} if reassociate else False,
        "forceinline": inline,
        "no_cpython_wrapper": inner,
        "no_cfunc_wrapper": True,
        "no_rewrites": True,
        "_nrt": allocates,
    }

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(**options)(function)
        if not numba.config.DISABLE_JIT:
            adopt(dispatcher, inner=inner, allocates=allocates)
        return dispatcher

    return decorate if function is None else decorate(function)
