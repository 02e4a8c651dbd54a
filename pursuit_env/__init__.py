"""A submarine hunt with noisy sensors, as Gymnasium environments. Importing this registers their ids."""

from .belief import ExactBelief
from .env import PursuitEnv
from .model import Model
from .state import State
from .tasks import register_tasks
from .vector import PursuitVectorEnv
from .version import __version__

__all__ = ["ExactBelief", "Model", "PursuitEnv", "PursuitVectorEnv", "State", "__version__"]

register_tasks()
