"""Numba's compiler, less the work that kernels do not need: a first fit waits for all of it."""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags


class _Flags(Flags):
    """Numba keys each callee on its caller's flags, and is slow to compare them all.

    Of those in which kernels differ, only the use of reference counts matters to a callee.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self.nrt == other.nrt

    def __hash__(self) -> int:
        return 0


class _InplaceLibrary(JITCodeLibrary):
    """Code with no reference counts to prune, so that one round of optimising will do."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = True
        tuning.loop_interleaving = tuning.loop_unrolling = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _PartLibrary(_InplaceLibrary):
    """A subkernel's code. Numba would optimise and assemble it alone, and again in each caller."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state = self.state
        state.flags = _Flags(state.flags)
        if not state.flags.nrt:
            state.library = _InplaceLibrary(state.targetctx.codegen(), "kernel")
            state.library.enable_object_caching()


class PartCompiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state = self.state
        state.flags = _Flags(state.flags)
        state.library = _PartLibrary(state.targetctx.codegen(), "subkernel")
        # Numba wants a built-in function as the entry point, but uses it only as a key.
        state.targetctx = state.targetctx.subtarget(get_executable=lambda *_: object().__dir__)
