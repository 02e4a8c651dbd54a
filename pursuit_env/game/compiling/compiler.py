"""How numba compiles for this package, so that a first start is short and not silent."""

import gc
import sys
import time
from typing import Any

from numba import types
from numba.core import codegen, compiler

_SILENT_SECONDS = 1.5
_NOTICE = "pursuit-env is compiling its code for this machine. That takes some seconds, and is kept for the next time."


class _Notice:
    """Tells a person at a terminal, once, why nothing is happening."""

    def __init__(self) -> None:
        self.seconds, self.given = 0.0, False
        self._depth, self._since = 0, 0.0

    def step(self, change: int) -> None:
        """A compilation begins or ends. They nest, and numba's lock keeps those of two threads apart."""
        now = time.perf_counter()
        self.seconds += (now - self._since) * (self._depth > 0)
        self._depth, self._since = self._depth + change, now
        if self.seconds > _SILENT_SECONDS and not self.given:
            self.given = True
            if sys.stderr is not None and sys.stderr.isatty():
                print(_NOTICE, file=sys.stderr, flush=True)


_notice = _Notice()


class KernelCompiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        _notice.step(1)
        collecting = gc.isenabled()
        gc.disable()  # the collector would spend a twentieth of the time on objects that are still in use
        try:
            return super().compile_extra(func)
        finally:
            if collecting:
                gc.enable()
            _notice.step(-1)


class _SourceLibrary(codegen.JITCodeLibrary):
    """LLVM code that is only ever copied into a kernel, which is then optimised and assembled as a whole.

    The quick passes over each function stay: without them the evasive target runs a quarter slower.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InlineCompiler(KernelCompiler):
    """numba would optimise and assemble each small function, with all that it calls, and then throw that away."""

    def compile_extra(self, func: Any) -> Any:
        state = self.state
        state.library, state.flags.no_compile = _SourceLibrary(state.targetctx.codegen(), func.__qualname__), True
        result = super().compile_extra(func)
        result = result._replace(entry_point=result.library.__sizeof__)  # only a key, but it must be a builtin method
        state.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


def _widened(argument: Any) -> Any:
    return types.int64 if isinstance(argument, types.Integer) and argument.signed else argument


def share_integer_types(dispatcher: Any) -> Any:
    """Compile a function once for all signed integers. numba would do so for each width, and for each constant."""
    if typed := getattr(dispatcher, "get_call_template", None):  # not under NUMBA_DISABLE_JIT
        dispatcher.get_call_template = lambda args, kws: typed(tuple(map(_widened, args)), kws)
    return dispatcher
