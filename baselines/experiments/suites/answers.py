"""One agent's results on one question: a score at each level, and how they were made."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_env.game.arrays import Floats

from ...agents.marks import NO_MARKS, Marks
from ...agents.neural.training_record import Training
from ...evaluation.references import TEST_SEED
from ...evaluation.statistics.intervals import Interval, mean_interval
from .definition import Measure


@dataclass(frozen=True, eq=False)
class LevelScore:
    """The test of one level."""

    by_episode: Floats  # [training seed, episode]: each row's mean is that seed's score, and its spread the games' luck
    decisions: int  # that were scored, or hunts if the score is in points
    delay: float  # their mean, in steps since the oldest report that each needs
    bits: float = 0.0  # that the zero of the scale loses at each of them, if the score is a share kept
    bits_without_memory: float | None = None  # that no memory loses, where the zero is something else
    failure: str = ""  # why the model could not play this level. It then scores 0

    @classmethod
    def failed(cls, seeds: int, reason: str) -> "LevelScore":
        """The score of a level that the model could not play."""
        return cls(np.zeros((seeds, 1)), decisions=0, delay=0.0, failure=reason)

    @property
    def by_seed(self) -> Floats:
        return self.by_episode.mean(1)

    @property
    def by_seed_against_no_memory(self) -> Floats:
        """The shares kept, on the scale whose zero is a model with no memory."""
        if self.bits_without_memory is None:
            return self.by_seed
        return 1 - (1 - self.by_seed) * self.bits / self.bits_without_memory

    def interval(self, measure: Measure) -> Interval:
        """The score, with an interval over training seeds and games. That of a level that failed is NaN."""
        if self.failure:
            return Interval(math.nan, math.nan, math.nan)
        found = mean_interval(self.by_episode)
        return found._replace(high=min(found.high, measure.highest))

    def needs_more_games(self, half_width: float) -> bool:
        """Whether the games alone leave a wider interval than this, at a level whose score may be above 0."""
        found = mean_interval(self.by_episode.mean(0))
        return not self.failure and found.high > 0 and found.high - found.mean > half_width


@dataclass(frozen=True, eq=False)
class Answer:
    """An agent's results on one question."""

    levels: dict[int | None, LevelScore]  # by the value of the dial
    seeds: list[int | None]  # of training. An agent that was not trained has one, which is None
    training: Training | None = None  # of a mean seed
    memory_parameters: int | None = None  # those of the memory model alone
    marks: Marks = NO_MARKS  # but for those that the steps and the next two fields earn
    test_share: float = 1.0
    test_seed: int = TEST_SEED
    late_gain: float = 0.0  # from the fourth fifth of the training to the last, as a share of what the zero loses
    weights: str | None = None  # the digest of the policies that gave it, in a profile's folder
    observation: str | None = None  # this and the next are what a user's agent played on
    actions: str | None = None

    def lead_over(self, other: "Answer", value: int | None) -> Interval | None:
        """Its score at a level minus another's, paired by game. It is None unless both played the same games."""
        ours, theirs = self.levels[value], other.levels[value]
        has_same_games = self.test_seed == other.test_seed and ours.by_episode.shape[1] == theirs.by_episode.shape[1]
        if ours.failure or theirs.failure or not has_same_games:
            return None
        return mean_interval(ours.by_episode, theirs.by_episode)

    def scores_by_seed(self, measure: Measure) -> dict[int | None, float]:
        """Each training seed's score on the question: the mean of its levels, each taken as at least the lowest."""
        by_level = [level.by_seed.clip(measure.lowest) for level in self.levels.values()]
        return dict(zip(self.seeds, np.mean(by_level, 0).tolist(), strict=True))
