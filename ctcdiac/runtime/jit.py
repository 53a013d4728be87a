"""How kernels are compiled, and kept on disk for the next process."""

import gc
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.extending import intrinsic, register_jitable

from ..errors import Error

if numba.config.DISABLE_JIT:
    raise Error("ctcdiac's kernels run only when compiled: unset NUMBA_DISABLE_JIT")

_UNUSED_PASSES = {"inline_closure_likes", "nopython_rewrites", "inline_overloads"}
_SHARED_SOURCES = ("runtime/jit.py", "lattice/*.py", "search/*.py")  # kernels use each other's helpers and constants
_PACKAGE = Path(__file__).parents[1]
_CHECKSUM = sum(zlib.crc32(path.read_bytes()) for glob in _SHARED_SOURCES for path in _PACKAGE.glob(glob))


class _Compiler(Compiler):
    """Numba's, less the time that it spends on garbage and on looking for closures and array expressions."""

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [entry for entry in pipeline.passes if entry[0].name() not in _UNUSED_PASSES]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _Cache(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Numba watches only a kernel's own file, and would run old code after an upgrade."""
        return super()._index_key(signature, codegen), _CHECKSUM

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Machine code needs only Numba's runtime. Refreshing the context would import its whole compiler."""
        loader = context.subtarget(refresh=partial(rtsys.initialize, context))
        try:
            return super().load_overload(signature, loader)
        except (EOFError, UnpicklingError):  # a file that was cut short
            return self._forget()

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except (OSError, EOFError, UnpicklingError):  # on a full disk, the index may already point to older code
            self._forget()

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _Compiler}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile with Numba on first use. The GIL is released."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS, **options)
    with suppress(RuntimeError):  # a read-only install with no home folder has nowhere to cache
        compiled._cache = _Cache(function)
    return compiled


def in_place(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """A kernel that allocates nothing. With no references to count, it is quicker to compile, to call and to run."""
    return kernel(function, _nrt=False, **options) if function else partial(in_place, **options)


def inline(function: Callable[..., Any]) -> Any:
    """A helper that allocates nothing, to be compiled into the kernels that call it."""
    return register_jitable(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, _nrt=False)(function)


@intrinsic
def copy_record(typing_context: Any, target: Any, source: Any) -> Any:
    """`array[i] = record`, as one move: Numba's own assignment can go byte by byte."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = (builder.bitcast(pointer, cgutils.voidptr_t) for pointer in args)
        cgutils.raw_memmove(builder, *pointers, cgutils.intp_t(target.size), 1)
        return context.get_dummy_value()

    return numba.void(target, target), emit
