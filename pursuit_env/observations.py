"""The four kinds of observation, each made from the game's views."""

import numpy as np
from gymnasium import spaces

from .game import checks
from .game.belief import Beliefs, check_belief_fits
from .game.features import write_campaign_features, write_features, write_timing
from .game.jit import Array
from .game.rules import Rules
from .game.sensors import READINGS
from .game.tracker import Tracker
from .game.view import view_bounds

OBSERVATIONS = ("sensors", "features", "belief", "state")


class Observer:
    """Turns a batch of views into observations. For "belief" it must see every view of each game, once."""

    def __init__(self, rules: Rules, kind: str, size: int) -> None:
        self.rules, self.kind = rules, checks.one_of("observation", kind, OBSERVATIONS)
        self.is_plain = kind in ("sensors", "state")
        squares = rules.rows * rules.cols
        self._campaign_column = rules.rows + rules.cols + READINGS + 1
        self._timing_column = self._campaign_column + (2 * rules.boats + rules.rows + rules.cols if rules.boats else 0)
        self._width = self._timing_column + (2 + squares) * (kind == "belief") + squares * rules.generated
        self.beliefs = None
        if kind == "belief":
            check_belief_fits(rules, size)
            self.beliefs = Beliefs(Tracker(rules, size, tables=True))

    def space(self) -> spaces.Space:
        if self.is_plain:
            return spaces.MultiDiscrete(view_bounds(self.rules, self.kind == "state"))
        return spaces.Box(0.0, 1.0, (self._width,), np.float32)

    def follow(self, views: Array, fresh: Array, active: Array | None = None) -> None:
        """Note the next view of each active slot. A fresh one begins an episode."""
        if self.beliefs is not None:
            self.beliefs.tracker.update(views, fresh, active)
            self.beliefs.update()

    def encode(self, views: Array) -> Array:
        """The observations for the views that were last followed."""
        if self.is_plain:
            return views
        out = np.zeros((len(views), self._width), np.float32)
        rules = self.rules
        write_features(rules.rows, rules.cols, rules.fuel, views, out)
        if rules.boats:
            write_campaign_features(rules.rows, rules.boats, views, self._campaign_column, out)
        if rules.generated:
            out[:, -rules.rows * rules.cols :] = views[:, -rules.rows * rules.cols :]
        if self.beliefs is not None:
            write_timing(self.beliefs.tracker.tracks, self._timing_column, out)
            grids = self.beliefs.grids().reshape(len(views), -1)
            out[:, self._timing_column + 2 :][:, : grids.shape[1]] = grids
        return out
