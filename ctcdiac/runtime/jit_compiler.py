"""Numba's compiler, tuned for our kernels through private names. If any is gone, its usual one is used."""

import gc
from typing import Any

from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _ForSize(Lower):
    def pre_lower(self) -> None:
        """Our loops make a few turns each. Unrolled, they are slower to compile and no quicker to run."""
        super().pre_lower()
        self.function.attributes.add("optsize")


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringForSize(NativeLowering):
    _name = "ctcdiac_lowering_for_size"
    lowering_class = _ForSize


class KernelCompiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        pipelines = super().define_pipelines()
        for pipeline in pipelines:
            pipeline.passes = [(_LoweringForSize if step is NativeLowering else step, x) for step, x in pipeline.passes]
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
