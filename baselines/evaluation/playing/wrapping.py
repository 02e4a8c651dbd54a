"""A user's `wrap`, which does not say what kind of env it is for."""

import traceback
import warnings
from collections.abc import Callable
from typing import Any

from pursuit_env.game.arrays import Seeds

from ...agents.player import Player
from ...agents.sb3_models import needs_statistics
from .games import Games

Kinds = dict[str, Callable[[Player, Seeds], Games]]
_LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib", "pettingzoo", "supersuit")


class _WrongKindError(Exception):
    """Its cause is what the wrapper raised, if it raised."""


def _check_statistics(model: Any, env: Any) -> None:
    while env is not None and "norm_obs" not in vars(env):  # a VecNormalize, without importing it
        env = vars(env).get("venv")
    if env is None or not env.norm_obs:
        if needs_statistics(model):
            warnings.warn("the model was trained behind VecNormalize, but wrap has none", stacklevel=2)
    elif all(part.count < 1 for part in (env.obs_rms.values() if isinstance(env.obs_rms, dict) else [env.obs_rms])):
        warnings.warn(
            "wrap makes a new VecNormalize, which lacks the statistics that the model was trained with, so the score "
            "will be wrong. Use wrap=lambda envs: VecNormalize.load(file, envs)",
            stacklevel=2,
        )
    else:
        env.training = False  # or the statistics would drift as it plays


def wrapped(player: Player, env: Any, kind: type) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The `render_mode` attribute")  # SB3's, on an env of the wrong kind
        try:
            found = player.wrap(env) if player.wrap else env
        except (AssertionError, AttributeError, TypeError, ValueError) as error:
            raise _WrongKindError(f"{type(error).__name__}: {error}") from error
    if not isinstance(found, kind):
        raise _WrongKindError(f"it gave {type(found).__name__}, which is no {kind.__name__}")
    _check_statistics(player.model, found)
    return found


def _is_users_own(error: BaseException) -> bool:
    """Not a library's refusal of this kind of env, and not an attribute that only the other kinds have."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_envs = isinstance(error, AttributeError) and hasattr(error.obj, "unwrapped")
    return not is_envs and frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES


def wrapped_games(kinds: Kinds, player: Player, seeds: Seeds) -> Games:
    """A wrapper refuses the other kinds of env, so each is tried. If none will do, the user's own error is raised."""
    refusals: dict[str, Exception] = {}
    for kind, make in kinds.items():
        try:
            return make(player, seeds)
        except (_WrongKindError, ModuleNotFoundError) as refusal:
            refusals[kind] = refusal
    tried = "\n".join(f"  {kind}: {refusal}" for kind, refusal in refusals.items())
    for cause in (each.__cause__ for each in reversed(refusals.values()) if isinstance(each, _WrongKindError)):
        if cause and _is_users_own(cause):
            cause.add_note(f"wrap was tried on each kind of env:\n{tried}")
            raise cause
    raise TypeError(f"wrap must take an env and give it back wrapped, but it failed on\n{tried}")
