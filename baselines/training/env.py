"""The games of a training run, as a stable-baselines3 env that can be stopped and taken up again."""

import time
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pursuit_env.extras import needs_extra
from pursuit_env.game import stepping
from pursuit_env.game.actions import REACH
from pursuit_env.game.arrays import Features, Flags, Ints
from pursuit_env.game.batch import Batch
from pursuit_env.game.belief.posterior import Beliefs
from pursuit_env.game.belief.tracker import Tracker
from pursuit_env.game.encoding.inputs import Inputs
from pursuit_env.game.leg import KILL
from pursuit_env.game.random_streams import derive_each, seed_series, stream_name
from pursuit_env.game.target import TURN_EVERY
from pursuit_env.game.view import COL, ROW, hidden_columns

from ..agents.neural.kinds import BELIEF, has_memory_model
from .config import TrainingConfig

with needs_extra("train"):
    from stable_baselines3.common.vec_env import VecEnv

REWARD_SCALE = 50
_AFTER_A_CUT = stream_name("after a cut")
Observations = dict[str, NDArray[Any]]


class Episodes(NamedTuple):
    """The episode that is running in each env. Its seed and its actions decide all of it."""

    seeds: Ints  # the same bits as the unsigned seeds
    legs: Ints
    hunt_legs: Ints  # of the present hunt
    actions: NDArray[np.uint8]  # [step, env]: the latest steps of all envs, as many as the longest episode has
    hunts_left: Ints  # until an env's first campaign is cut short, so that the envs' campaigns are out of step

    @classmethod
    def new(cls, seed: int, count: int, hunts: int = 1) -> "Episodes":
        seeds, none = seed_series(seed, "sb3", 0, count).view(np.int64), np.zeros(count, np.int64)
        return cls(seeds, none, none, np.zeros((0, count), np.uint8), 1 + np.arange(count) * hunts // count)


def _hidden_features(views: Ints, hidden: Ints) -> Features:
    """For a privileged critic: the way to the target and the target's way on, their lengths, the clock, the alert."""
    target, waypoint = hidden[:, 0:2], hidden[:, 2:4]
    ways = np.hstack([target - views[:, [ROW, COL]], waypoint - target]) / REACH
    return np.hstack([ways, np.abs(ways), hidden[:, 4:] / (TURN_EVERY, 1)], dtype=np.float32)


class TrainingEnv(VecEnv):
    """`reset` replays `episodes`. A done is the end of a hunt, since nothing that the attacker did there carries over.

    An observation has the network's "inputs", the "starts" of episodes, and what privileged training may see.
    """

    render_mode = None

    def __init__(self, config: TrainingConfig, episodes: Episodes) -> None:
        self._config, self._episodes, self._rules = config, episodes, config.training_rules
        rules, size = self._rules, len(episodes.seeds)
        full_view = "state" in (config.critic, config.auxiliary)
        self._batch = Batch(rules, size, offsets=True, full_view=full_view, when_over=stepping.RESTART_SAME_STEP)
        self._tracker = Tracker(rules, size, full_view=full_view, tables=config.needs_beliefs)
        self._beliefs = Beliefs(self._tracker) if config.needs_beliefs else None
        seen = self._beliefs if config.agent == BELIEF else None
        self._inputs = Inputs(self._tracker, last_move=has_memory_model(config.agent), beliefs=seen)
        self._actions = list(episodes.actions)
        self._hunts_left = episodes.hunts_left.copy()
        self._no_infos: list[dict[str, Any]] = [{}] * size
        self.hunts: list[Ints] = []  # the score, the win and the lag of those that ended
        self.seconds = 0.0  # in the game's own steps
        blank = self._observations(np.zeros((size, self._batch.view_width), np.int64), np.ones(size, np.bool_))
        boxes: Any = {name: spaces.Box(-np.inf, np.inf, array.shape[1:]) for name, array in blank.items()}
        super().__init__(size, spaces.Dict(boxes), spaces.Discrete(self._batch.action_count))

    def _observations(self, views: Ints, starts: Flags) -> Observations:
        observations: Observations = {"inputs": self._inputs.encode(views), "starts": starts}
        hidden = views[:, hidden_columns(self._rules)]
        if self._config.critic == "state":
            observations["hidden"] = _hidden_features(views, hidden)
        if self._config.auxiliary == "state":
            observations["target"] = hidden[:, :2]
        elif self._config.auxiliary == "belief" and self._beliefs is not None:
            observations["belief"] = self._beliefs.grids().reshape(len(views), -1).astype(np.float32)
        return observations

    def reset(self) -> Observations:
        """Each env joins the replay when as many steps are left as its episode has."""
        _, legs, hunt_legs, actions, _ = self._episodes
        batch, tracks, seeds = self._batch, self._tracker.tracks, self._episodes.seeds.view(np.uint64)
        batch.start(np.arange(len(seeds)), seeds)
        for left in range(len(actions), -1, -1):
            if (starts := legs == left).any():
                batch.start(np.flatnonzero(starts), seeds[starts])
            self._tracker.update(views := batch.views(), starts, legs >= left)
            if self._beliefs is not None:
                tracks["active"] &= starts | (hunt_legs >= left)  # a belief owes nothing to the legs of earlier hunts
                self._beliefs.update()
            if left:
                batch.step(actions[-left])
        return self._observations(views, starts)

    def episodes(self) -> Episodes:
        running = self._batch.episodes
        legs = running["legs"].astype(np.int64)
        actions = np.array(self._actions[len(self._actions) - legs.max() :], np.uint8).reshape(-1, self.num_envs)
        seeds, hunt_legs = running["seed"].copy().view(np.int64), self._batch.games["legs"].astype(np.int64)
        return Episodes(seeds, legs, hunt_legs, actions, self._hunts_left.copy())

    def step_async(self, actions: Ints) -> None:
        self._actions.append(actions)

    def step_wait(self) -> tuple[Observations, Features, Flags, list[dict[str, Any]]]:
        began = time.thread_time()
        _, views, _, rewards, flags, scores, outcomes, lags, _ = self._batch.step(self._actions[-1])
        self.seconds += time.thread_time() - began
        ended, starts = flags[stepping.HUNT_ENDED], flags[stepping.RESTARTED]
        self.hunts.append(np.array([scores, outcomes == KILL, lags])[:, ended])
        self._hunts_left -= ended
        if len(cut := np.flatnonzero(ended & ~starts & (self._hunts_left == 0))):
            self._batch.start(cut, derive_each(self._batch.episodes["seed"][cut], _AFTER_A_CUT))
            views, starts[cut] = self._batch.views(), True
        self._tracker.update(views, starts)
        if self._beliefs is not None:
            self._beliefs.update()
        return self._observations(views, starts), (rewards / REWARD_SCALE).astype(np.float32), ended, self._no_infos

    def close(self) -> None:
        del self._inputs, self._beliefs, self._tracker  # beliefs are large, and the model's cycles would keep them

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise TypeError("a training env has nothing to set")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise TypeError("a training env has no envs inside it")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
