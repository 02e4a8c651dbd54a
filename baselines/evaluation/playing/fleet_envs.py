"""A fleet's games from a queue, one at a time. Needs the `fleet` extra."""

from typing import Any

import numpy as np

from pursuit_env.fleet import FleetEnv, ParallelEnv

from ...agents.player import Player
from .queued_envs import Queue


class QueuedFleet(FleetEnv):
    def __init__(self, queue: Queue, player: Player) -> None:
        super().__init__(player.attackers or 0, **player.env_options)
        self._queue = queue

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return super().reset(self._queue.deal([0])[0], options)

    def step(self, actions: Any) -> Any:
        step = super().step(actions)
        self._queue.note([0], step[4][self.possible_agents[0]])
        return step


class Attackers:
    """A parallel env with the methods of an SB3 `VecEnv` that has an env for each attacker."""

    def __init__(self, env: ParallelEnv) -> None:
        self.env, self._names, self.num_envs = env, env.possible_agents, len(env.possible_agents)
        self.observation_space = env.observation_space(self._names[0])
        self.action_space = env.action_space(self._names[0])

    def _rows(self, by_name: dict[str, Any]) -> Any:
        return np.array([by_name[name] for name in self._names])

    def reset(self) -> Any:
        return self._rows(self.env.reset()[0])

    def step(self, actions: Any) -> Any:
        observations, rewards, *_ = self.env.step(dict(zip(self._names, np.asarray(actions).tolist(), strict=True)))
        rows, ended = self._rows(observations), not self.env.agents
        infos = [{"terminal_observation": row} if ended else {} for row in rows]
        return self.reset() if ended else rows, self._rows(rewards), np.full(self.num_envs, ended), infos

    def close(self) -> None:
        self.env.close()
