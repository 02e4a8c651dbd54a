"""A submarine hunt with noisy sensors, as Gymnasium environments. Importing this registers their ids."""

from importlib import import_module
from types import ModuleType

from .belief import ExactBelief
from .env import PursuitEnv
from .model import Model
from .state import State
from .state_batch import States
from .tasks import register_tasks
from .vector import PursuitVectorEnv
from .version import __version__

__all__ = ["ExactBelief", "Model", "PursuitEnv", "PursuitVectorEnv", "State", "States", "__version__"]

register_tasks()


def __getattr__(name: str) -> ModuleType:
    """`pursuit_env.jax` is imported on first use, since JAX is an extra."""
    if name == "jax":
        return import_module(".jax", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
