"""Decorators for compiled code.

Compiled code here allocates nothing: callers hand it scratch arrays. That lets numba leave out its reference
counting, which otherwise costs more than a leg does.
"""

import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit, types
from numpy.typing import NDArray

from .cache import enable_cache

Function = TypeVar("Function", bound=Callable[..., Any])

Record = Any  # inside compiled code, where fields are attributes, which a type checker cannot follow
Array = NDArray[Any]  # a kernel's argument. Elsewhere, name the kind of array: see arrays.py
# Casts inside compiled code, where numpy's integers and Python's are the same thing.
int64: Any = np.int64
uint32: Any = np.uint32


def numba_has(*names: str) -> bool:
    """Whether these private names are in `numba.core`. Whatever uses one must also work, more slowly, without it."""
    try:
        return all(pkgutil.resolve_name(f"numba.core.{name}") for name in names)
    except (ImportError, AttributeError):
        return False


def _options(**private: bool) -> dict[str, Any]:
    """With those of the private options that this numba has."""
    private |= {"_nrt": False, "no_cfunc_wrapper": True}
    known = {name: value for name, value in private.items() if numba_has(f"cpu.CPUTargetOptions.{name}")}
    return {"error_model": "numpy", **known}


# Each decorator also states fastmath and forceinline, or a function would inherit them from its first caller.
_KERNEL_OPTIONS = {"nogil": True, "forceinline": False, **_options()}
_PART_OPTIONS = _options(no_cpython_wrapper=True)
_ANY_ORDER = {"reassoc", "contract", "nsz"}


def _widened(argument: Any) -> Any:
    return types.int64 if isinstance(argument, types.Integer) and argument.signed else argument


def _part_of_callers(function: Function, forceinline: bool, fastmath: Any) -> Function:
    """It is compiled once for all signed integers, where numba would do so for each width and each constant."""
    dispatcher = njit(forceinline=forceinline, fastmath=fastmath, **_PART_OPTIONS)(function)
    if typed := getattr(dispatcher, "get_call_template", None):
        dispatcher.get_call_template = lambda args, kws: typed(tuple(map(_widened, args)), kws)
    return dispatcher


def inline(function: Function) -> Function:
    """A small function, copied into the compiled code that calls it. Python cannot call it."""
    return _part_of_callers(function, forceinline=True, fastmath=False)


def subroutine(function: Function) -> Function:
    """A large function that only compiled code calls. A kernel in its place would be optimised again in each caller."""
    return _part_of_callers(function, forceinline=False, fastmath=False)


def simd_subroutine(function: Function) -> Function:
    """A subroutine whose sums may be reordered, so its last digits can differ between processors."""
    return _part_of_callers(function, forceinline=False, fastmath=_ANY_ORDER)


def kernel(function: Function) -> Function:
    """A function that is cached on disk and releases the GIL."""
    return enable_cache(njit(fastmath=False, **_KERNEL_OPTIONS)(function))


def simd_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered."""
    return enable_cache(njit(fastmath=_ANY_ORDER, **_KERNEL_OPTIONS)(function))
