"""What a benchmark is: a frozen, named value with its questions, levels, budgets, measure and scale."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pursuit_env.errors import InputTypeError
from pursuit_env.game import checks
from pursuit_env.game.arrays import Floats

from ...agents.base import SHIPPED
from ...evaluation.beliefs.batches import Counted
from ...training.belief_games import DEFAULT_HUNTER
from ...training.ladder import Ladder, Rung


@dataclass(frozen=True, kw_only=True)
class Measure:
    """What a benchmark's scores are, and how tables and figures speak of them."""

    column: str
    axis: str
    caption: str  # of a table of levels, with places for the suite and the agent
    meaning: str
    lowest: float  # that a level can add to its question's score
    highest: float
    learner: str | None  # that trains for it. None leaves that to the caller


# Bits lost have no bound, so one level at which a model is confidently wrong could outweigh all the others.
KEPT = Measure(
    column="kept",
    axis="share of the exact belief kept",
    caption="The memory profile of {agent}, on {suite}",
    meaning="A model keeps 1 if it gives the exact belief, and 0 if it does as well as no memory.",
    lowest=0.0,
    highest=1.0,
    learner="belief",
)
POINTS = Measure(
    column="normalised",
    axis="normalised score",
    caption="The {suite} levels of {agent}",
    meaning="In a campaign, only the hunts with a lag of 2 or more count.",
    lowest=-math.inf,
    highest=math.inf,
    learner=None,
)


@dataclass(frozen=True, kw_only=True)
class Level:
    """One setting of a question's dial, and its test."""

    value: int | None = None  # of the dial, or None if the question has none
    games: int  # the hunts of the test
    hunts: int | None = None  # in each test campaign, where that is not the task's own number
    scale: tuple[float, float] | None = None  # the points that count as 0 and as 1
    rung: int | None = None  # whose weights it tests. A level beyond training has none, and tests the last

    def test_games(self, share: float) -> int:
        """The hunts of a test with this share of the games. It has two episodes at least, for an interval."""
        if self.hunts is None:
            return max(2, round(share * self.games))
        return self.hunts * max(2, round(share * self.games / self.hunts))

    @property
    def points_a_unit(self) -> float:
        """The points between 0 and 1 on the level's scale."""
        low, high = self.scale or (0, 1)
        return high - low

    def normalised(self, points: Floats) -> Floats:
        """Points as scores on the level's scale."""
        low, high = self.scale or (0, 1)
        return (points - low) / (high - low)

    def in_points(self, scores: Floats) -> Floats:
        """Scores on the level's scale as points."""
        low, high = self.scale or (0, 1)
        return low + (high - low) * scores


@dataclass(frozen=True, kw_only=True)
class Question:
    """One task, with a budget of training and the levels at which the result is tested."""

    name: str
    asks: str
    env_id: str
    steps: int  # of training, for each seed
    levels: tuple[Level, ...]
    dial: str | None = None  # the option of the env that the levels set
    counted: Counted = Counted.ALL
    settings: tuple[tuple[str, Any], ...] = ()  # of the learner, in place of its defaults
    floor_bits: float | None = None  # what no memory loses at a decision, where that is not known exactly
    zero_ignores_swaps: bool = False  # its zero is not no memory, but a memory of every report and of no swap
    hunter: str = DEFAULT_HUNTER  # whose games a model watches, if the measure is the share kept
    rungs: tuple[Rung, ...] = ()  # of its ladder, which share its steps. Without them it trains on the task as it is
    in_mean: bool = True  # if not, it is asked only by name

    @property
    def title(self) -> str:
        """Its name at the head of a column."""
        return self.name.removeprefix("Pursuit").removesuffix("-v0")

    @property
    def ladder(self) -> Ladder | None:
        return Ladder(rungs=self.rungs, hunter=self.hunter) if self.rungs else None

    def rung_of(self, level: Level) -> int:
        """The number of the rung whose weights a level tests."""
        return max(0, len(self.rungs) - 1) if level.rung is None else level.rung

    def test_options(self, level: Level) -> dict[str, Any]:
        """The options in which a level's games differ from the task's."""
        if self.dial is None:
            return {}
        return {self.dial: level.value, "hunts": level.hunts}


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """A protocol that never changes. Stored files name theirs, and are read against it."""

    name: str
    measure: Measure
    questions: tuple[Question, ...]
    floor: str  # the agent that scores 0
    seeds: tuple[int, ...] = (1, 2, 3)  # that a training has by default
    # A model that is sometimes confidently wrong varies much from game to game. So a level is tested again, on new
    # games, until they leave an interval of this half width, or it has had so many tests.
    half_width: float = 0.05
    most_tests: int = 1
    store: Path = SHIPPED  # the references' scores are in the folder of the benchmark's name, inside this one

    @property
    def budgets(self) -> dict[str, int]:
        """The steps of training for each seed, by task."""
        return {question.env_id: question.steps for question in self.questions}

    @property
    def has_dials(self) -> bool:
        return any(question.dial for question in self.questions)

    def question(self, name: str) -> Question:
        """The question of this name."""
        by_name = {question.name: question for question in self.questions}
        return by_name[checks.one_of(f"question of {self.name}", name, by_name)]

    def chosen_questions(self, names: Any) -> list[Question]:
        """The questions that a user has named, in the benchmark's own order. None stands for those of its mean."""
        if names is None:
            return [question for question in self.questions if question.in_mean]
        if not isinstance(names, list | tuple | set) or not names:
            known = ", ".join(question.name for question in self.questions)
            raise InputTypeError(f"questions must be a list with some of {known}, not {names!r}")
        asked = [self.question(name) for name in names]
        return [question for question in self.questions if question in asked]
