"""A fleet's games, one at a time. To the agent, the batch is that game's attackers."""

from typing import Any

import numpy as np

from pursuit_env.fleet import FleetEnv, ParallelEnv
from pursuit_env.game.arrays import Seeds
from pursuit_env.game.leg import OUTCOMES

from ...agents.player import Player
from .games import Games
from .wrapping import Kinds, wrapped

_ONLY_SLOT = np.zeros(1, np.int64)


class FleetGames(Games):
    """Behind PettingZoo's wrappers, or none."""

    def __init__(self, player: Player, seeds: Seeds) -> None:
        super().__init__(player.rules, seeds, 1)
        games = self

        class Noted(FleetEnv):
            def step(self, actions: Any) -> Any:
                *_, infos = step = super().step(actions)
                games.steps += 1
                if info := infos[self.possible_agents[0]]:
                    games._end_hunts(*np.array([[OUTCOMES.index(info["outcome"])], [info["score"]], [0]], np.int64))
                return step

        self._open(player, Noted(player.attackers or 0, **player.env_options))
        self._begin(int(seeds[0]))

    def _open(self, player: Player, env: FleetEnv) -> None:
        self._env = wrapped(player, env, ParallelEnv)
        self._names = env.possible_agents
        self.action_space = self._env.action_space(self._names[0])
        self.observation_space = self._env.observation_space(self._names[0])

    def _rows(self, by_name: dict[str, Any]) -> Any:
        return np.array([by_name[name] for name in self._names])

    def _reset(self) -> Any:
        return self._rows(self._env.reset(seed=self.seed)[0])

    def _step(self, actions: Any) -> tuple[Any, Any, bool]:
        observations, rewards, *_ = self._env.step(dict(zip(self._names, np.asarray(actions).tolist(), strict=True)))
        return self._rows(observations), rewards[self._names[0]], not self._env.agents

    def _begin(self, seed: int) -> None:
        self.seed = seed
        self.observations, self.starts = self._reset(), np.ones(len(self._names), np.bool_)

    def step(self, actions: Any) -> None:
        self.observations, self.rewards, ended = self._step(actions)
        self.starts = np.zeros_like(self.starts)
        if ended and self.counted[0]:
            raise ValueError("a wrapper cut a game short, so it has no score: leave time limits out of wrap")
        if ended and (seed := self._deal(_ONLY_SLOT)[0]) is not None:
            self._begin(seed)

    def close(self) -> None:
        self._env.close()


class _Sb3WrappedFleet(FleetGames):
    """Each attacker is one env of a `VecEnv`."""

    def _open(self, player: Player, env: FleetEnv) -> None:
        from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

        games, self._env, self._names = self, env, env.possible_agents

        class Attackers(DummyVecEnv):
            def __init__(self) -> None:
                name, self.envs = env.possible_agents[0], [env] * len(env.possible_agents)
                VecEnv.__init__(self, len(self.envs), env.observation_space(name), env.action_space(name))

            def reset(self) -> Any:
                return FleetGames._reset(games)

            def step_wait(self) -> Any:
                observations, reward, ended = FleetGames._step(games, self.actions)
                infos = [{"terminal_observation": row} if ended else {} for row in observations]
                return observations, np.full(self.num_envs, reward), np.full(self.num_envs, ended), infos

        self._envs = wrapped(player, Attackers(), VecEnv)
        self.action_space, self.observation_space = self._envs.action_space, self._envs.observation_space

    def _reset(self) -> Any:
        return self._envs.reset()

    def _step(self, actions: Any) -> tuple[Any, Any, bool]:
        observations, rewards, dones, _ = self._envs.step(actions)
        return observations, rewards[0], dones[0]


KINDS: Kinds = {"a PettingZoo parallel env": FleetGames, "an SB3 VecEnv of the attackers": _Sb3WrappedFleet}
