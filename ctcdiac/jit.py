"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils
from numba.extending import intrinsic


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile with Numba on first use: the GIL is released, and the machine code is kept on disk."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # a read-only install with no home folder has nowhere to cache
        return numba.njit(function, **options)


def inline(function: Callable[..., Any]) -> Any:
    """A helper that allocates nothing, to be compiled into the kernels that call it."""
    return numba.njit(
        function,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )


@intrinsic
def copy_record(typing_context: Any, target: Any, source: Any) -> Any:
    """`array[i] = record`, as one move: Numba's own assignment can go byte by byte."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = (builder.bitcast(pointer, cgutils.voidptr_t) for pointer in args)
        cgutils.raw_memmove(builder, *pointers, cgutils.intp_t(target.size), 1)
        return context.get_dummy_value()

    return numba.void(target, target), emit
