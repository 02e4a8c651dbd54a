"""A memory model's class: naming it, and finding it again."""

import contextvars
import inspect
import sys
from pathlib import Path
from typing import Any

from pursuit_env.extras import needs_extra
from pursuit_env.game import checks

from ... import memories
from ..importing import import_object
from .kinds import MODELS, model_of

with needs_extra("train"):
    from torch import nn

# A class from a script or a notebook cannot be imported without running that again, so this process keeps it.
_GIVEN_CLASSES: dict[str, type] = {}
_importing = contextvars.ContextVar("importing", default="")


def _checked_class(model: Any, name: str) -> type:
    if not (inspect.isclass(model) and issubclass(model, nn.Module)):
        raise TypeError(f"a memory model is a subclass of torch.nn.Module, the class itself, and {name} is not one")
    return model


def _imported_class(place: str) -> type:
    token = _importing.set(place)
    try:
        return _checked_class(import_object(place, "the memory model"), repr(place))
    finally:
        _importing.reset(token)


def check_not_importing() -> None:
    if place := _importing.get():
        raise RuntimeError(f'importing {place} starts a training: put that under `if __name__ == "__main__":`')


def place_of(model: Any) -> str:
    """Where another process, in any folder, can find a class: "file.py:Class" or "module:Class"."""
    if isinstance(model, str):
        where, _, name = model.rpartition(":")
        file = Path(where).expanduser() if where.endswith(".py") else None
        model = _imported_class(model)
    else:
        where, name, file = _checked_class(model, f"this {type(model).__name__}").__module__, model.__qualname__, None
    if file is None and not getattr(module := sys.modules.get(where), "__package__", None):
        file = getattr(module, "__file__", None)  # a lone file is on the path only in its own folder
    place = f"{Path(file).resolve() if file else where}:{name}"
    _GIVEN_CLASSES[place] = model
    return place


def class_at(place: str) -> type:
    """This imports the user's file, unless this process has trained with the class."""
    if place in _GIVEN_CLASSES:
        return _GIVEN_CLASSES[place]
    try:
        return _imported_class(place)
    except (ImportError, FileNotFoundError, ValueError) as error:
        raise ImportError(
            f"{error}. If it has moved, say where it is: 'runs/mine(memory=file.py:Class)', or --memory to resume"
        ) from error


def memory_class(kind: str, place: str | None) -> type:
    return getattr(memories, MODELS[model_of(kind)].name) if place is None else class_at(place)


def full_options(model: type, options: dict[str, Any]) -> dict[str, Any]:
    """With the defaults too, so that a stored policy does not change with them."""
    _, *parameters = inspect.signature(model).parameters.values()
    for name in options:
        checks.one_of("memory option", name, [parameter.name for parameter in parameters])
    return {parameter.name: parameter.default for parameter in parameters} | options
