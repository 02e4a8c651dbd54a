"""The rules as a generative model, for your own filters and planners."""

from typing import Any

import numpy as np

from .game import checks
from .game.actions import checked_action
from .game.batch import Batch, GameOverError, checked_cell
from .game.jit import Array
from .game.leg import RUNNING, UNPINNED
from .game.queries import land_of, reading_likelihood, route_squares
from .game.random_streams import seed_word
from .game.sensors import READINGS
from .game.stepping import OUTCOME_MASK, REWARD_SHIFT, reseed_game, start_on_own_map, step_one
from .game.tracker import UNKNOWN, Tracker, checked_views
from .state import Square, State, capture, restore
from .tasks import base_env


class Model:
    """The game of `env`, with its kind of action, run by the same compiled rules. It never looks at `env`'s game.

    All draws come from `seed`, so stepping a real game's state does not reveal that game's future.
    Where maps are generated, `land`, `route` and `likelihood` use the map of the state last made or stepped.
    Of a campaign it plays one hunt.
    """

    def __init__(self, env: Any, seed: int | None = None) -> None:
        base = base_env(env)
        self._batch = Batch(base.rules, 1, offsets=base.action_kind == "offset")
        self._tracker = Tracker(base.rules, 1)
        self._record = base.rules.record()
        self._random = np.random.PCG64(None if seed is None else int(seed_word(seed)))
        self._batch.start(np.zeros(1, np.int64), self._random.random_raw(1))

    @property
    def land(self) -> Array:
        """The map, `[row, col]`, True on land."""
        return land_of(self._batch.atlas, 0)

    def start(self, observation: Any = None, *, hideout: Square | None = None) -> State:
        """Draw a starting state; given a hunt's first sensor observation, one that agrees with it.

        The target starts where that observation's own report puts its boat, or else on `hideout`, an earlier report's
        square, or else anywhere.
        """
        batch, seeds = self._batch, self._random.random_raw(1)
        if observation is None:
            if hideout is not None:
                raise ValueError("a hideout needs the hunt's first observation too")
            batch.start(np.zeros(1, np.int64), seeds)
            return capture(batch)
        views, _ = checked_views(observation, batch.view_width, "sensors")
        if len(views) != 1:
            raise ValueError(f"expected one observation, not a batch of {len(views)}")
        self._tracker.update(views, np.ones(1, np.bool_))
        track = self._tracker.tracks[0]
        attacker, target = int(track["now"]["cell"]), int(track["hideout"])
        if target == UNKNOWN:
            target = UNPINNED if hideout is None else checked_cell(self._tracker.atlas, 0, "hideout", hideout)
        if target == attacker:
            raise ValueError(f"the hideout {hideout} is the attacker's own square")
        if batch.campaigns is not None:
            batch.start(np.zeros(1, np.int64), self._random.random_raw(1))
            batch.episodes["boat"] = track["boat"]
        if batch.rules.generated:
            for mine, seen in zip(batch.atlas, self._tracker.atlas, strict=True):
                mine[:] = seen
        start_on_own_map(batch.setups, batch.atlas, batch.games, seeds[0], (attacker, target, UNPINNED))
        if batch.campaigns is not None:
            batch.campaigns[1]["cell"][0, track["boat"] - 1] = batch.games["target"]["cell"][0]
        return capture(batch)

    def step(self, state: State, action: Any) -> tuple[State, Array, float, bool]:
        """Draw one leg: the next state, its sensor observation, the reward, and whether the hunt has ended."""
        batch = self._batch
        action = checked_action(action, batch.action_count)
        restore(state, batch)
        if batch.games["outcome"][0] != RUNNING:
            raise GameOverError("the game in this state has ended")
        reseed_game(batch.games, np.uint64(self._random.random_raw()))
        view = np.empty(batch.view_width, np.int64)
        result = step_one(batch.setups, batch.atlas, batch.games, action, view)
        if batch.campaigns is not None:
            view = batch.views()[0]
        return capture(batch), view, float(result >> REWARD_SHIFT), result & OUTCOME_MASK != RUNNING

    def likelihood(self, reading: int, attacker: Square, target: Square) -> float:
        """The probability of a reading, 0 to 8, with the submarines on these squares. On one square there is none."""
        reading = checks.whole_number("reading", reading, 0, READINGS - 1)
        here, there = self._cell("attacker", attacker), self._cell("target", target)
        return 0.0 if here == there else reading_likelihood(self._record, self._batch.atlas, here, there, reading)

    def route(self, start: Square, destination: Square) -> list[Square]:
        """The square after each move from one water square to another."""
        return route_squares(self._batch.atlas, 0, self._cell("start", start), self._cell("destination", destination))

    def _cell(self, name: str, square: Square) -> int:
        return checked_cell(self._batch.atlas, 0, name, square)
