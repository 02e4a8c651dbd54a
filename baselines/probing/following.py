"""One agent's memory along another's games."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from pursuit_env.game.actions import action_count
from pursuit_env.game.arrays import Flags
from pursuit_env.game.view import sensor_views
from pursuit_env.observations import Observer

from ..agents.importing import blaming
from ..agents.player import Player
from ..evaluation.playing.games import Games
from ..evaluation.playing.loop import decisions
from ..evaluation.playing.randomness import seeded_globals


def episode_starts(games: Games) -> Flags:
    """The counted slots that are at their episode's first decision."""
    return games.counted & (games.steps == 0) & (games.entries % games.hunts_each == 0)


class _Followed(Games):
    """Another agent's games as they stand, in the follower's kind of observation. Its actions move nothing."""

    def __init__(self, follower: Player, games: Games) -> None:
        slots = len(games.counted)
        super().__init__(games.rules, games.seeds[:slots], slots)
        kind = follower.model.observation if follower.is_native else follower.interface.get("observation", "sensors")
        self._games, self._observer = games, Observer(games.rules, kind, slots)
        self._action_count = action_count(games.rules, follower.interface.get("actions") == "offset")
        self.step(None)

    @property
    def is_over(self) -> bool:
        return self._games.is_over

    def step(self, actions: Any) -> None:
        views = self._games.full_views()
        views = views if self._observer.full_view else sensor_views(self.rules, views)
        self.counted, self.starts = self._games.counted, episode_starts(self._games)
        self._observer.follow(views, self.starts, self.counted)
        self.observations = self._observer.encode(views)

    def masks(self) -> Flags:
        return np.ones((len(self.counted), self._action_count), np.bool_)


def states_along(follower: Player, games: Games) -> Iterator[Any]:
    """The follower's state. Take the next at each of the games' decisions."""
    followed = decisions(follower, _Followed(follower, games))
    if follower.is_native:
        yield from (decision.state for decision in followed)
        return
    for seed in itertools.count(int(games.seeds[0])):
        # Its draws must not be taken from those of the agent that plays.
        with blaming(f"the agent {follower.name!r}"), seeded_globals(seed):
            state = next(followed).state
        yield state
