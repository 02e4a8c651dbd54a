"""A batch of games behind a user's wrappers, which may be for a single env, a vector env or an SB3 `VecEnv`."""

import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from pursuit_env import PursuitEnv, PursuitVectorEnv
from pursuit_env.game.jit import Array
from pursuit_env.game.leg import OUTCOMES

Wrap = Callable[[Any], Any]

# the observations, which of them begin a game, which games ended, their outcomes and their scores
Step = tuple[Any, Array, Array, Array, Array]


class _GymnasiumGames:
    def __init__(self, envs: Any, seeds: Array) -> None:
        self._envs, self._seeds = envs, seeds.tolist()
        self.action_count = getattr(envs.single_action_space, "n", 0)
        self._ended = np.zeros(len(seeds), np.bool_)

    def reset(self) -> Any:
        return self._envs.reset(seed=self._seeds)[0]

    def masks(self) -> Array:
        base = self._envs.unwrapped
        return base.action_masks() if isinstance(base, PursuitVectorEnv) else np.array(base.call("action_masks"))

    def step(self, actions: Any) -> Step:
        observations, _, terminated, truncated, infos = self._envs.step(actions)
        outcomes, scores = np.zeros((2, len(terminated)), np.int64)
        if "outcome" in infos:
            outcomes[:], scores[:] = [OUTCOMES.index(name) for name in infos["outcome"]], infos["score"]
        starts, self._ended = self._ended, terminated | truncated  # a game restarts on the step after its end
        return observations, starts, self._ended.copy(), outcomes, scores

    def close(self) -> None:
        self._envs.close()


class _Sb3Games:
    def __init__(self, options: dict[str, Any], wrap: Wrap, seeds: Array) -> None:
        from pursuit_env.sb3 import NativeVecEnv, VecEnv

        native = NativeVecEnv(PursuitVectorEnv(len(seeds), autoreset_mode=AutoresetMode.SAME_STEP, **options))
        self._envs = _wrapped(wrap, native, VecEnv)
        native.seed_each(seeds.tolist())
        self.action_count = getattr(self._envs.action_space, "n", 0)

    def reset(self) -> Any:
        return self._envs.reset()

    def masks(self) -> Array:
        return np.array(self._envs.env_method("action_masks"))

    def step(self, actions: Any) -> Step:
        observations, _, dones, infos = self._envs.step(actions)
        outcomes = np.array([OUTCOMES.index(info.get("outcome")) for info in infos])
        return observations, dones, dones, outcomes, np.array([info.get("score", 0) for info in infos])

    def close(self) -> None:
        self._envs.close()


def _wrapped(wrap: Wrap, env: Any, kind: type) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The `render_mode` attribute")  # SB3's, on an env of the wrong kind
        wrapped = wrap(env)
    if not isinstance(wrapped, kind):
        raise TypeError(f"it gave {type(wrapped).__name__}, which is no {kind.__name__}")
    return wrapped


def _one_by_one(options: dict[str, Any], wrap: Wrap, seeds: Array) -> _GymnasiumGames:
    makers = [lambda: _wrapped(wrap, PursuitEnv(**options), gym.Env)] * len(seeds)
    return _GymnasiumGames(gym.vector.SyncVectorEnv(makers), seeds)


def _native(options: dict[str, Any], wrap: Wrap, seeds: Array) -> _GymnasiumGames:
    return _GymnasiumGames(_wrapped(wrap, PursuitVectorEnv(len(seeds), **options), gym.vector.VectorEnv), seeds)


def wrapped_games(options: dict[str, Any], wrap: Wrap | None, seeds: Array) -> _GymnasiumGames | _Sb3Games:
    """A wrapper does not say which kind of env it is for, but it refuses the others, so each is tried."""
    if wrap is None:
        return _native(options, lambda envs: envs, seeds)
    refusals = []
    kinds: dict[str, Any] = {"a single env": _one_by_one, "a vector env": _native, "an SB3 VecEnv": _Sb3Games}
    for kind, make in kinds.items():
        try:
            return make(options, wrap, seeds)
        except (AssertionError, AttributeError, ImportError, TypeError, ValueError) as error:
            refusals.append(f"  {kind}: {type(error).__name__}: {error}")
    raise TypeError("\n".join(["wrap must take an env and give it back wrapped, but it failed on", *refusals]))
