"""Numba's compiler, less the work that kernels do not need: a first fit waits for all of it."""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.typed_passes import NopythonRewrites


class _Flags(Flags):
    """Numba keys each callee on its caller's flags, and is slow to compare them all.

    Of those in which kernels differ, only the use of reference counts matters to a callee.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self.nrt == other.nrt

    def __hash__(self) -> int:
        return 0


class _InplaceLibrary(JITCodeLibrary):
    """Code with no reference counts to prune, so that one round of optimising will do.

    Its loops are vectorised but not unrolled, which would double the code for little gain.
    """

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = True
        tuning.loop_interleaving = tuning.loop_unrolling = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _PartLibrary(_InplaceLibrary):
    """A subkernel's code. Numba would link, optimise and assemble it at every depth of call."""

    _shared_module: Any

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Join the subkernels that this one reaches, now that a whole kernel needs them."""
        if self._shared_module is None:
            parts: list[Any] = [self]
            others: list[Any] = []
            for part in parts:
                for library in part._linking_libraries:
                    found = parts if isinstance(library, _PartLibrary) else others
                    found += [] if library in found else [library]
            joined = JITCodeLibrary(self._codegen, "subkernels")
            for part in parts:
                joined._final_module.link_in(part._final_module, preserve=True)
            for library in others:
                joined._final_module.link_in(library._get_module_for_linking(), preserve=True)
            joined._finalized = True
            self._shared_module = joined._get_module_for_linking()
        return self._shared_module


class KernelCompiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.flags = _Flags(self.state.flags)
        if not self.state.flags.nrt:
            self.state.library = _InplaceLibrary(self.state.targetctx.codegen(), "kernel")
            self.state.library.enable_object_caching()

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        if not self.state.flags.nrt:  # there are no array expressions to fuse
            pipeline.passes = [each for each in pipeline.passes if each[0] is not NopythonRewrites]
        return [pipeline]


class PartCompiler(KernelCompiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        context = self.state.targetctx
        self.state.library = _PartLibrary(context.codegen(), "subkernel")
        # Numba wants a built-in function as the entry point, but uses it only as a key.
        self.state.targetctx = context.subtarget(get_executable=lambda *_: object().__dir__)
