"""Numba's compiler, tuned for our kernels through private names. If any is gone, its usual one is used."""

import gc
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import CPUCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.cpu import CPUContext
from numba.core.lowering import Lower
from numba.core.pythonapi import PythonAPI
from numba.core.typed_passes import NativeLowering, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

# If one of these is gone, this module must fail to import.
_REPLACED = CPUCodeLibrary._optimize_final_module, CPUCodeLibrary._finalize_final_module, CPUContext.get_executable
_NEEDLESS = InlineClosureLikes, NopythonRewrites  # kernels have no closures, comprehensions or array expressions


class _QuickCalls(PythonAPI):
    """How arrays pass between Python and a kernel."""

    def to_native_value(self, kind: Any, value: Any) -> Any:
        """Python holds an argument throughout the call, so it needs an owner only if the result may be a view of it.

        That is judged by type: a kernel must not return an argument's `view` as another dtype.
        """
        if isinstance(kind, types.Array) and f"array({kind.dtype}," not in str(self.context.fndesc.restype):
            return PythonAPI(self.context.subtarget(enable_nrt=False), self.builder).to_native_value(kind, value)
        return super().to_native_value(kind, value)

    def unserialize(self, pickled: Any) -> Any:
        """Unpickle a constant once. Numba would call Python for the class of each array that is returned."""
        if not isinstance(pickled, ir.GlobalVariable):
            return super().unserialize(pickled)
        kept = cgutils.add_global_variable(self.module, self.pyobj, "unpickled")
        kept.linkage, kept.initializer = "internal", self.get_null_object()
        with cgutils.if_unlikely(self.builder, cgutils.is_null(self.builder, self.builder.load(kept))):
            self.builder.store(super().unserialize(pickled), kept)
        self.incref(constant := self.builder.load(kept))
        return constant


class _ForSize(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        # Our loops make a few turns each. Unrolled, they are slower to compile and no quicker to run.
        self.function.attributes.add("optsize")
        self.context.get_python_api = partial(_QuickCalls, self.context)


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringForSize(NativeLowering):
    _name = "ctcdiac_lowering_for_size"
    lowering_class = _ForSize

    def run_pass(self, state: Any) -> bool:
        """Optimize once, and not for each function and again for each that calls it."""
        library = state.library = state.targetctx.codegen().create_library(state.func_id.func_qualname)
        library.enable_object_caching()
        library._optimize_functions = lambda _: None
        if state.flags.no_cpython_wrapper:  # a helper runs only as a part of the kernels that call it
            library._optimize_final_module = lambda: None
            library._finalize_final_module = lambda: setattr(library, "_finalized", True)
            # Numba knows a compiled function by a built-in one, which is never called.
            state.targetctx = state.targetctx.subtarget(get_executable=lambda *_: [].copy)
        return super().run_pass(state)


class KernelCompiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        pipelines = super().define_pipelines()
        for pipeline in pipelines:
            needed = [(step, about) for step, about in pipeline.passes if step not in _NEEDLESS]
            pipeline.passes = [(_LoweringForSize if step is NativeLowering else step, about) for step, about in needed]
            pipeline.finalize()
        return pipelines

    def compile_extra(self, function: Any) -> Any:
        """The garbage collector would take a fifth of the time. Numba's lock keeps two threads from being here."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()
