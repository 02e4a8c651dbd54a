"""Games for a user's policy: in the public envs, behind any wrappers that it was trained with.

A slot whose episode ends takes the next at once, so that the batch keeps its shape and few decisions are wasted. The
endings are read beneath the wrappers, which may change the infos.
"""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from pursuit_env import PursuitEnv, PursuitVectorEnv
from pursuit_env.game.arrays import Flags, Ints, Seeds
from pursuit_env.game.leg import OUTCOMES

from ...agents.player import Player
from .games import Games
from .wrapping import Kinds, wrapped

_CODES = {name: code for code, name in enumerate(OUTCOMES)}  # numeric infos hold the codes already


def slot_count(player: Player, episodes: int) -> int:
    """Few enough that each slot plays many episodes, and such that all end at about the same time."""
    waves = -(-episodes // (32 if player.rules.hunts or player.wrap else 64))
    return -(-episodes // waves)


class EnvGames(Games):
    """Wrappers of single envs, or none."""

    def __init__(self, player: Player, seeds: Seeds) -> None:
        super().__init__(player.rules, seeds, slot_count(player, len(seeds)))
        self._options, self._size = player.env_options, len(self.counted)
        self._prefix = "hunt_" if player.rules.hunts else ""
        self._over = np.zeros(self._size, np.bool_)  # the slots whose episode the last step ended
        self._bases: list[Any] = []
        self.starts = self.counted.copy()
        self._open(player, seeds[: self._size].tolist())

    def _open(self, player: Player, seeds: list[int]) -> None:
        games = self

        class Noted(PursuitEnv):
            slot: int

            def step(self, action: Any) -> Any:
                *_, info = step = super().step(action)
                games._note(slice(self.slot, self.slot + 1), {self.slot: info})
                return step

        def make() -> Any:
            env = Noted(**self._options)
            env.slot = len(self._bases)
            self._bases.append(env)
            return wrapped(player, env, gym.Env)

        self._envs: Any = gym.vector.SyncVectorEnv([make] * self._size, autoreset_mode=AutoresetMode.DISABLED)
        self._reset(seeds)

    def _reset(self, seeds: list[int]) -> None:
        self.action_space, self.observation_space = self._envs.single_action_space, self._envs.single_observation_space
        self.observations = self._envs.reset(seed=seeds)[0]

    def _note(self, stepped: slice, infos: Mapping[int, Mapping[str, Any]]) -> None:
        """Take a step of the envs beneath the wrappers, with the infos of at least the slots where a hunt ended."""
        self.steps[stepped] += 1
        outcome, score = f"{self._prefix}outcome", f"{self._prefix}score"
        endings, counted = np.zeros((3, self._size), np.int64), self.counted.copy()
        for slot, info in infos.items():
            if info.get(outcome):
                endings[:, slot] = _CODES.get(info[outcome], info[outcome]), info[score], info.get("hunt_lag", 0)
        self._end_hunts(*endings)
        self._over |= counted & ~self.counted

    def _note_vector(self, infos: dict[str, Any]) -> None:
        key = f"{self._prefix}outcome"
        slots = np.flatnonzero(infos[f"_{key}"] & infos[key].astype(bool)).tolist() if key in infos else []
        self._note(slice(None), {slot: {key: values[slot] for key, values in infos.items()} for slot in slots})

    def _next_seeds(self, ended: Flags) -> list[int | None]:
        if (ended & self.counted).any():
            raise ValueError("a wrapper cut a game short, so it has no score: leave time limits out of wrap")
        slots = np.flatnonzero(self._over)
        self._over[:] = False
        return self._deal(slots)

    def _step(self, actions: Any) -> tuple[Any, Any, Flags]:
        observations, rewards, terminated, truncated, _ = self._envs.step(actions)
        return observations, rewards, np.asarray(terminated | truncated)

    def step(self, actions: Any) -> None:
        self.observations, self.rewards, self.starts = self._step(actions)
        if self.starts.any():
            seeds = self._next_seeds(self.starts)
            self.observations = self._envs.reset(seed=seeds, options={"reset_mask": self.starts.copy()})[0]

    def full_views(self) -> Ints:
        return np.concatenate([env._batch.views(full=True) for env in self._bases])

    def masks(self) -> Flags:
        return np.array(self._envs.call("action_masks"))

    def close(self) -> None:
        self._envs.close()


class PlainGames(EnvGames):
    def _open(self, player: Player, seeds: list[int]) -> None:
        self._bases = [PursuitVectorEnv(self._size, autoreset_mode=AutoresetMode.DISABLED, **self._options)]
        self._envs = self._bases[0]
        self._reset(seeds)

    def _step(self, actions: Any) -> tuple[Any, Any, Flags]:
        observations, rewards, terminated, _, infos = self._envs.step(actions)
        self._note_vector(infos)
        return observations, rewards, terminated

    def masks(self) -> Flags:
        return self._bases[0].action_masks()


class VectorWrappedGames(PlainGames):
    """Gymnasium's vector wrappers expect a step between two episodes. Its observation here is already the first."""

    def _open(self, player: Player, seeds: list[int]) -> None:
        games = self
        self._waiting = np.zeros(self._size, np.bool_)
        self._dealt_seeds: list[int | None] = [None] * self._size

        class Dealing(PursuitVectorEnv):
            def step(self, actions: Any) -> Any:
                observations, rewards, terminated, truncated, infos = super().step(actions)
                waited = games._waiting
                for values in rewards, terminated, *(infos[key] for key in infos if key.startswith("_")):
                    values[waited] = 0
                games._note_vector(infos)
                again, resumed = games._dealt_seeds, waited & [seed is not None for seed in games._dealt_seeds]
                games._dealt_seeds = games._next_seeds(terminated)
                games.counted, games.steps[waited] = (games.counted & ~terminated) | resumed, 0
                games._waiting = terminated.copy()
                if (restarts := waited | terminated).any():
                    seeds = [(again if waits else games._dealt_seeds)[slot] for slot, waits in enumerate(waited)]
                    observations = self.reset(seed=seeds, options={"reset_mask": restarts})[0]
                return observations, rewards, terminated, truncated, infos

        self._bases = [Dealing(self._size, **self._options)]
        self._envs = wrapped(player, self._bases[0], gym.vector.VectorEnv)
        self._reset(seeds)

    @property
    def is_over(self) -> bool:
        return super().is_over and not any(seed is not None for seed in self._dealt_seeds)

    def step(self, actions: Any) -> None:
        waited = self._waiting
        self.observations, self.rewards, ended = EnvGames._step(self, actions)
        self._next_seeds(ended & ~waited)
        self.starts = waited | self._waiting


class Sb3WrappedGames(PlainGames):
    _restarted: Flags

    def _open(self, player: Player, seeds: list[int]) -> None:
        from pursuit_env.sb3 import NativeVecEnv, VecEnv

        games = self

        class Dealing(NativeVecEnv):
            def step_wait(self) -> Any:
                observations, rewards, dones, infos = super().step_wait()
                games._note(slice(None), dict(enumerate(infos)))
                games._restarted = dones.copy()
                if dones.any():
                    observations = self.native.reset(seed=games._next_seeds(dones), options={"reset_mask": dones})[0]
                return observations, rewards, dones, infos

        self._bases = [PursuitVectorEnv(self._size, autoreset_mode=AutoresetMode.SAME_STEP, **self._options)]
        self._envs = wrapped(player, native := Dealing(self._bases[0]), VecEnv)
        native.seed_each(seeds)
        self.action_space, self.observation_space = self._envs.action_space, self._envs.observation_space
        self.observations = self._envs.reset()

    def step(self, actions: Any) -> None:
        self.observations, self.rewards, self.starts, _ = self._envs.step(actions)
        self._next_seeds(self.starts & ~self._restarted)

    def masks(self) -> Flags:
        return np.array(self._envs.env_method("action_masks"))


KINDS: Kinds = {"a single env": EnvGames, "a vector env": VectorWrappedGames, "an SB3 VecEnv": Sb3WrappedGames}
