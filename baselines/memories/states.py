"""A model's state, which is one tensor or a tuple of them."""

from collections.abc import Callable
from typing import Any

from torch import Tensor


def tensors_of(state: Any) -> tuple[Tensor, ...]:
    return tuple(state) if isinstance(state, tuple | list) else (state,)


def shaped_like(state: Any, tensors: list[Tensor]) -> Any:
    """These tensors in the form of that state: one alone, a tuple, or a named tuple."""
    return getattr(state, "_make", tuple)(tensors) if isinstance(state, tuple | list) else tensors[0]


def map_state(change: Callable[[Tensor], Tensor], state: Any) -> Any:
    return shaped_like(state, [change(tensor) for tensor in tensors_of(state)])
