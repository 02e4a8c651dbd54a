"""The games of one job, as the evaluation loop sees them."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from pursuit_env.game.arrays import Flags, Ints, Seeds
from pursuit_env.game.batch import Batch, Step
from pursuit_env.game.compiling.jit import Array, kernel
from pursuit_env.game.leg import RUNNING
from pursuit_env.game.rules import Rules
from pursuit_env.game.stepping import SKIP

HUNT = np.dtype([("score", np.int32), ("steps", np.int32), ("lag", np.int32), ("outcome", np.int8)])


@kernel
def _note_hunts(
    outcomes: Array, scores: Array, lags: Array, each: int, hunts: Array, entries: Array, steps: Array, counted: Array
) -> None:
    for slot in range(len(counted)):
        if counted[slot] and outcomes[slot] != RUNNING:
            hunt = hunts[entries[slot]]
            hunt.score, hunt.steps, hunt.lag, hunt.outcome = scores[slot], steps[slot], lags[slot], outcomes[slot]
            steps[slot] = 0
            entries[slot] += 1
            counted[slot] = entries[slot] % each != 0


class Games(ABC):
    """Episodes in the slots of a batch. An episode is one hunt, or a campaign of them.

    `observations` and `starts` are what the agent decides on next.
    """

    observations: Any
    starts: Flags
    observation_space: Any  # this and the next are as a user's policy sees them, behind its wrappers
    action_space: Any

    def __init__(self, rules: Rules, seeds: Seeds, slots: int) -> None:
        self.rules, self.seeds, self.hunts_each = rules, seeds, rules.episode_hunts
        self.hunts = np.zeros(len(seeds) * self.hunts_each, HUNT)  # as they ended, episode by episode
        self.entries = np.arange(slots) * self.hunts_each  # the hunt that each slot is playing
        self.counted = np.ones(slots, np.bool_)  # False where a slot's decision belongs to none of the episodes
        self.steps = np.zeros(slots, np.int32)  # so far in each slot's hunt
        self.decision_seconds = 0.0
        self.batches: list[Batch] = []  # that hold the slots, in their order

    def note_step(self, step: Step) -> None:
        """A step of every slot. One whose episode is then over stops counting."""
        self.steps += 1
        self._end_hunts(step.outcomes, step.scores, step.lags)

    def _end_hunts(self, outcomes: Ints, scores: Ints, lags: Ints) -> None:
        _note_hunts(outcomes, scores, lags, self.hunts_each, self.hunts, self.entries, self.steps, self.counted)

    @property
    def is_over(self) -> bool:
        return not np.count_nonzero(self.counted)

    @abstractmethod
    def step(self, actions: Any) -> None: ...

    def full_views(self) -> Ints:
        """Each slot's observation of the kind "state", whatever the agent sees. It is for those who watch."""
        return np.concatenate([batch.views(full=True) for batch in self.batches])

    def close(self) -> None:  # noqa: B027
        pass


class NativeGames(Games):
    """For the package's own agents: a slot for each episode, which they leave alone once it is over."""

    def __init__(self, rules: Rules, seeds: Seeds, full_view: bool) -> None:
        super().__init__(rules, seeds, len(seeds))
        self._batch = Batch(rules, len(seeds), full_view=full_view, when_over=SKIP)
        self.batches = [self._batch]
        self._batch.start(np.arange(len(seeds)), seeds)
        self.observations, self.starts = self._batch.views(), self.counted.copy()
        self._no_starts = ~self.starts

    def step(self, actions: Any) -> None:
        self.note_step(step := self._batch.step(actions))
        self.observations, self.starts = step.views, self._no_starts
