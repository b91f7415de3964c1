"""Two shortcuts that take numba's internals. Releases that they were not checked with go the usual way."""

import os
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_CHECKED = numba.version_info.short in [(0, 68)]


class _ForLinking(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """The kernel that links it in does."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LinkingCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = _ForLinking(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = True
        compiled = super().compile_extra(function)
        # Numba finds a callee by this, and never calls it. Any built-in function will do that no other callee has.
        entry_point = object().__sizeof__
        compiled.target_context.insert_user_function(entry_point, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=entry_point)


LINKED_ONLY = {"pipeline_class": _LinkingCompiler} if _CHECKED else {}
"""Options for `numba.njit`, to compile a function only as part of the kernels that call it.

Numba would also optimise it alone, with all that it calls, and make machine code that nothing runs.
"""


def load_without_compiler(kernel: Any) -> None:
    """Numba readies its compiler, which takes a tenth of a second, even to load a kernel from the cache.

    Of that, loaded code could need only the allocator, which kernels don't use.
    """
    if _CHECKED and hasattr(kernel, "_cache") and os.name == "posix":
        kernel._cache.load_overload = kernel._cache._load_overload
