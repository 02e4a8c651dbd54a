"""The kinds of observation, each made from the game's views."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from .game import checks
from .game.arrays import Features, Flags, Ints
from .game.belief.posterior import Beliefs, belief_bytes, check_belief_fits
from .game.belief.tracker import Tracker, track_bytes
from .game.encoding.features import write_campaign_features, write_features, write_timing
from .game.encoding.inputs import Inputs, input_bounds
from .game.encoding.planes import boat_bits, plane_count, write_planes
from .game.rules import Rules
from .game.sensors import READINGS
from .game.view import sensor_views, view_bounds

_PLAIN, _WITH_BELIEF = {"sensors", "state"}, {"belief", "belief_grid"}

Kinds = str | tuple[str, ...]  # one kind, or several for a Dict


def checked_kinds(observation: Any) -> Kinds:
    """A list, as JSON and TOML have them, becomes a tuple."""
    if not isinstance(observation, tuple | list):
        return checks.one_of("observation", observation, OBSERVATIONS)
    kinds = tuple(checks.one_of("observation", kind, OBSERVATIONS) for kind in observation)
    if not kinds or len(set(kinds)) < len(kinds):
        raise ValueError(f"observation must name one kind or more, each once, not {observation!r}")
    return kinds


def _each(observation: str | Sequence[str]) -> list[str]:
    """In the order of a Dict space's keys."""
    return [observation] if isinstance(observation, str) else sorted(observation)


def shows_hidden_state(observation: str | Sequence[str]) -> bool:
    """Whether an agent that gets this kind of observation, or these kinds, is cheating."""
    return "state" in _each(observation)


def holds_belief(observation: str | Sequence[str]) -> bool:
    return not _WITH_BELIEF.isdisjoint(_each(observation))


def _sensor_features(rules: Rules) -> int:
    return rules.rows + rules.cols + READINGS + 1


def _features_before_belief(rules: Rules) -> int:
    return _sensor_features(rules) + (2 * rules.boats + rules.rows + rules.cols if rules.boats else 0)


def _space(rules: Rules, kind: str) -> spaces.Space:
    if kind in _PLAIN:
        return spaces.MultiDiscrete(view_bounds(rules, kind == "state"))
    if kind == "inputs":
        return spaces.Box(*input_bounds(rules), dtype=np.float32)
    squares, belief = rules.rows * rules.cols, kind in _WITH_BELIEF
    if kind in ("grid", "belief_grid"):
        return spaces.Box(0.0, 1.0, (plane_count(rules) + belief, rules.rows, rules.cols), np.float32)
    width = _features_before_belief(rules) + (2 + squares) * belief + squares * rules.generated
    return spaces.Box(0.0, 1.0, (width,), np.float32)


def observation_space(rules: Rules, observation: str | Sequence[str]) -> spaces.Space:
    if isinstance(observation, str):
        return _space(rules, observation)
    return spaces.Dict({kind: _space(rules, kind) for kind in _each(observation)})


def observer_bytes(rules: Rules, observation: Kinds, copies: int) -> int:
    """The memory for each env of a batch: its space's bounds, so many observations, and what they are made from."""
    total = 0
    for kind in _each(observation):
        space = _space(rules, kind)
        entry = np.dtype(space.dtype).itemsize
        total += math.prod(space.shape or ()) * (2 * entry + 2 + entry * copies * (kind not in _PLAIN))
    if holds_belief(observation):
        return total + track_bytes(rules) + belief_bytes(rules) + 24 * rules.water + 8 * rules.rows * rules.cols
    return total + track_bytes(rules) * ("inputs" in _each(observation))


def rows_of(observations: Any) -> Sequence[Any]:
    """Each env's observation in a batch."""
    if not isinstance(observations, dict):
        return observations
    return [dict(zip(observations, row, strict=True)) for row in zip(*observations.values(), strict=True)]


def chosen(observations: Any, envs: Flags | int) -> Any:
    """Some envs' part of a batch, or one's."""
    if isinstance(observations, dict):
        return {kind: values[envs] for kind, values in observations.items()}
    return observations[envs]


def replaced(observations: Any, envs: Flags, others: Any) -> Any:
    """A copy of a batch, with other observations for some envs."""
    if isinstance(observations, dict):
        return {kind: replaced(values, envs, others[kind]) for kind, values in observations.items()}
    observations = observations.copy()
    observations[envs] = others
    return observations


class Observer:
    """Turns a batch of views into observations. If it has a `tracker`, it must follow every view of each game, once."""

    def __init__(self, rules: Rules, observation: Any, size: int, threads: int = 1) -> None:
        self.rules, self.kinds = rules, checked_kinds(observation)
        self.is_plain = self.kinds in _PLAIN
        self.full_view = shows_hidden_state(self.kinds)  # the views that it takes
        self._shapes = {kind: _space(rules, kind).shape or () for kind in _each(self.kinds)}
        self._land = np.zeros(0, np.int64) if rules.generated else rules.land.ravel().astype(np.int64)
        self.tracker: Tracker | None = None
        self.beliefs: Beliefs | None = None
        if holds_belief(self.kinds):
            check_belief_fits(rules, size)
            self.tracker = Tracker(rules, size, full_view=self.full_view, tables=True)
            self.beliefs = Beliefs(self.tracker, threads)
        if "inputs" in self._shapes:
            self.tracker = self.tracker or Tracker(rules, size, full_view=self.full_view)
            self._inputs = Inputs(self.tracker)

    def close(self) -> None:
        if self.beliefs is not None:
            self.beliefs.close()

    def space(self) -> spaces.Space:
        return observation_space(self.rules, self.kinds)

    def follow(self, views: Ints, fresh: Flags, active: Flags | None = None) -> None:
        """Note the next view of each active slot. A fresh one begins an episode."""
        if self.tracker is not None:
            self.tracker.update(views, fresh, active)
        if self.beliefs is not None:
            self.beliefs.update()

    def encode(self, views: Ints) -> Any:
        """The observations for the views that were last followed."""
        if self.is_plain:
            return views
        if isinstance(self.kinds, str):
            return _ENCODERS[self.kinds](self, views)
        return {kind: _ENCODERS[kind](self, views) for kind in self._shapes}

    def _sensors(self, views: Ints) -> Ints:
        return sensor_views(self.rules, views) if self.full_view else views

    def _state(self, views: Ints) -> Ints:
        return views

    def _policy_inputs(self, views: Ints) -> Features:
        assert self.tracker is not None
        self.tracker.tracks["active"] = True  # or it would leave out the slots that the last update did
        return self._inputs.encode(views)

    def _features(self, views: Ints, kind: str = "features") -> Features:
        rules, out = self.rules, np.zeros((len(views), self._shapes[kind][0]), np.float32)
        write_features(rules.rows, rules.cols, rules.fuel, views, out)
        if rules.boats:
            write_campaign_features(rules.rows, rules.boats, views, _sensor_features(rules), out)
        if rules.fixed_map is None:
            out[:, -rules.rows * rules.cols :] = views[:, -rules.rows * rules.cols :]
        return out

    def _belief(self, views: Ints) -> Features:
        assert self.beliefs is not None
        out, column = self._features(views, "belief"), _features_before_belief(self.rules)
        write_timing(self.beliefs.tracker.tracks, column, out)
        rows, cols = self.rules.rows, self.rules.cols
        self.beliefs.write_grids(out[:, column + 2 :][:, : rows * cols].reshape(-1, rows, cols))
        return out

    def _grid(self, views: Ints, kind: str = "grid") -> Features:
        planes, rows, cols = self._shapes[kind]
        out = np.zeros((len(views), planes, rows * cols), np.float32)
        write_planes(cols, self.rules.fuel, boat_bits(self.rules), self._land, views, out)
        return out.reshape(len(views), planes, rows, cols)

    def _belief_grid(self, views: Ints) -> Features:
        assert self.beliefs is not None
        out = self._grid(views, "belief_grid")
        self.beliefs.write_grids(out[:, -1])
        return out


_ENCODERS: dict[str, Callable[[Observer, Ints], Ints | Features]] = {
    "sensors": Observer._sensors,
    "features": Observer._features,
    "belief": Observer._belief,
    "state": Observer._state,
    "inputs": Observer._policy_inputs,
    "grid": Observer._grid,
    "belief_grid": Observer._belief_grid,
}
OBSERVATIONS = tuple(_ENCODERS)
