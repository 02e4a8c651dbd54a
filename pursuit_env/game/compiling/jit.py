"""Decorators for compiled code.

Compiled code here allocates nothing: callers hand it scratch arrays. That lets numba leave out its reference
counting, which otherwise costs more than a leg does.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .cache import enable_cache
from .compiler import InlineCompiler, KernelCompiler, share_integer_types

Function = TypeVar("Function", bound=Callable[..., Any])

Record = Any  # inside compiled code, where fields are attributes, which a type checker cannot follow
Array = NDArray[Any]  # a kernel's argument. Elsewhere, name the kind of array: see arrays.py
# Casts inside compiled code, where numpy's integers and Python's are the same thing.
int64: Any = np.int64
uint32: Any = np.uint32

# Each decorator also states fastmath and forceinline, or a function would inherit them from its first caller.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_OPTIONS = {"nogil": True, "forceinline": False, "pipeline_class": KernelCompiler, **_OPTIONS}
_ANY_ORDER = {"reassoc", "contract", "nsz"}


def _part_of_callers(function: Function, forceinline: bool, fastmath: Any) -> Function:
    options = {"forceinline": forceinline, "fastmath": fastmath, "no_cpython_wrapper": True, **_OPTIONS}
    return share_integer_types(njit(pipeline_class=InlineCompiler, **options)(function))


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
