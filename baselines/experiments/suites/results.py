"""One agent's scores on a benchmark, and all that follows from them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pursuit_env.errors import InputValueError
from pursuit_env.game.arrays import Floats

from ...agents.marks import Marks, labelled
from ...agents.neural.training_record import Training
from ...evaluation.statistics.intervals import Interval
from .aggregates import mean_over_seeds
from .answers import Answer
from .definition import KEPT, Benchmark, Question
from .marks import WHOLE_BUDGET, budget_marks, budget_share, testing_marks

STILL_IMPROVING = 0.05  # of the bits that the zero of the scale loses
BEGUN_TO_LEARN = 0.1  # kept at a question's first level, against no memory


def _of_all(combine: Callable[[list[Any]], Any], figures: list[Any]) -> Any:
    """Some figures combined, or None if one is not known."""
    return None if None in figures else combine(figures)


@dataclass(frozen=True, repr=False, eq=False)
class AgentScores:
    """The figures of a `Profile`, which adds its tables, its figures and its file."""

    name: str
    benchmark: Benchmark
    answers: dict[str, Answer]  # by question, in the benchmark's order

    @property
    def suite(self) -> str:
        """The name of its benchmark, such as "profile-v1". Scores on two benchmarks cannot be compared."""
        return self.benchmark.name

    @property
    def questions(self) -> list[Question]:
        """The questions on which it has a score."""
        return [self.benchmark.question(name) for name in self.answers]

    def only(self, names: Collection[str]) -> Self:
        """The same scores on just these questions, as far as it has them."""
        return replace(self, answers={name: answer for name, answer in self.answers.items() if name in names})

    @property
    def seeds(self) -> list[int | None]:
        """The training seeds that have answered all its questions."""
        first, *others = self.answers.values()
        return [seed for seed in first.seeds if all(seed in answer.seeds for answer in others)]

    @property
    def kept(self) -> dict[str, dict[int | None, Interval]]:
        """The score by question and level. A question with no dial has one level, which is None."""
        return {
            name: {value: level.interval(self.benchmark.measure) for value, level in answer.levels.items()}
            for name, answer in self.answers.items()
        }

    @property
    def scores(self) -> dict[str, Interval]:
        """The score by question. The intervals are over training seeds, so those of one seed have no ends."""
        scores = {}
        for name, answer in self.answers.items():
            by_seed = list(answer.scores_by_seed(self.benchmark.measure).values())
            scores[name] = self._bounded_mean(np.array(by_seed)[:, None])
        return scores

    @property
    def score(self) -> Interval | None:
        """The mean of the benchmark's questions, or None if it lacks some."""
        names = [question.name for question in self.benchmark.chosen_questions(None)]
        if not self.answers.keys() >= set(names):
            return None
        return self._bounded_mean(self.by_seed_and_question(names))

    def _bounded_mean(self, scores: Floats) -> Interval:
        found = mean_over_seeds(scores)
        if len(scores) == 1:
            return found
        measure = self.benchmark.measure
        return found._replace(low=max(found.low, measure.lowest), high=min(found.high, measure.highest))

    def by_seed_and_question(self, names: list[str]) -> Floats:
        """The scores on some questions as [training seed, question], for the seeds that have answered them all."""
        columns = [self.answers[name].scores_by_seed(self.benchmark.measure) for name in names]
        seeds = [seed for seed in columns[0] if all(seed in column for column in columns)]
        if not seeds:
            raise InputValueError(f"no training seed of {self.name} has answered all of {', '.join(names)}")
        return np.array([[column[seed] for column in columns] for seed in seeds])

    def to_rliable(self) -> Floats:
        """The scores as [training seed, question]."""
        return self.by_seed_and_question(list(self.answers))

    @property
    def still_improving(self) -> list[str]:
        """The questions on which the model was still improving as its budget ended."""
        return [name for name, answer in self.answers.items() if answer.late_gain > STILL_IMPROVING]

    @property
    def did_not_learn(self) -> dict[str, list[int | None]]:
        """By question, the training seeds that kept less than 0.1 against no memory at its first level.

        A model with no state has none, since it has nothing to learn with.
        """
        found: dict[str, list[int | None]] = {}
        for name, answer in self.answers.items():
            first_level = next(iter(answer.levels.values()))
            is_stateless = answer.training is not None and answer.training.state_floats == 0
            if self.benchmark.measure != KEPT or is_stateless or first_level.failure:
                continue
            kept = zip(answer.seeds, first_level.by_seed_against_no_memory, strict=True)
            seeds = [seed for seed, share in kept if share < BEGUN_TO_LEARN]
            if seeds:
                found[name] = seeds
        return found

    @property
    def is_short_of_budget(self) -> bool:
        """Whether it trained for fewer steps than its questions' budgets."""
        return budget_share(self.benchmark, self._trainings) < WHOLE_BUDGET

    @property
    def _trainings(self) -> dict[str, Training | None]:
        return {name: answer.training for name, answer in self.answers.items()}

    @property
    def marks(self) -> Marks:
        """All the ways in which it departs from the protocol, on any question."""
        marks = set(budget_marks(self.benchmark, self._trainings))
        for answer in self.answers.values():
            marks |= answer.marks | testing_marks(answer.test_share, answer.test_seed)
            if any(level.failure for level in answer.levels.values()):
                marks.add("failed at some levels")
        return frozenset(marks)

    @property
    def label(self) -> str:
        """Its name, with its marks."""
        return labelled(self.name, self.marks)

    @property
    def training(self) -> Training | None:
        """One seed's steps and time on all its questions, and the largest network, since their inputs differ."""
        each = [answer.training for answer in self.answers.values() if answer.training]
        if len(each) < len(self.answers):
            return None
        return each[0]._replace(
            steps=_of_all(sum, [training.steps for training in each]),
            pretraining_steps=sum(training.pretraining_steps for training in each),
            seconds=_of_all(sum, [training.seconds for training in each]),
            parameters=_of_all(max, [training.parameters for training in each]),
            state_floats=_of_all(max, [training.state_floats for training in each]),
        )
