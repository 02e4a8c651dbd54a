"""One agent's games, and what can be said of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pursuit_env.errors import InputTypeError, InputValueError
from pursuit_env.game.arrays import Flags, Ints
from pursuit_env.game.rules import Rules
from pursuit_env.observations import Kinds
from pursuit_env.tasks import rule_options

from ...agents.marks import CHEATS, NO_MARKS, Marks, labelled, marks_text, training_marks
from ...agents.neural.policy_file import Training
from ...agents.player import check_one_model
from ..reports.text import short_text
from .intervals import Interval, interval


@dataclass(frozen=True, eq=False)
class Result:
    """One agent's games, with an entry for each hunt in each array.

    `env.reset(seed=result.seeds[i])` starts hunt `i` again, or its campaign.
    For a JAX env, make the key with `pursuit_env.jax.key(seed)`, since JAX's own function drops a seed's high bits.
    """

    agent: str
    env_id: str
    env_options: dict[str, Any]
    seeds: Ints
    scores: Ints
    outcomes: NDArray[np.str_]  # "kill", "sunk" or "out_of_fuel"
    steps: Ints
    decision_seconds: float  # the processor time that the agent took, over all games
    cheats: bool  # it saw the hidden state
    _rules: Rules = field(repr=False)
    _marks: Marks = field(default=NO_MARKS, repr=False)
    lags: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # 0 at a first meeting, and in a single hunt
    seed: int | None = None  # of the series of hunts
    training_seed: int | None = None
    wipe_every: int | None = None
    n_attackers: int | None = None  # of a fleet
    measures: dict[str, NDArray[Any]] = field(default_factory=dict)  # further ones, such as a sweep's distance
    training: Training | None = None  # of an agent from `pursuit train`, or as an entry declares it
    played_on: tuple[Kinds, str] | None = None  # the kinds of observation and of actions that a user's agent was given
    _kind: tuple[str, ...] = field(default=(), repr=False)  # this and the next are the player's
    _identity: str = field(default="", repr=False)

    @property
    def wins(self) -> Flags:
        """Whether each hunt ended in a kill."""
        return self.outcomes == "kill"

    @property
    def cycles(self) -> Ints:
        """A fleet's steps."""
        return self.steps

    @property
    def score(self) -> Interval:
        """The mean score."""
        return estimate("score", self)

    @property
    def win_rate(self) -> Interval:
        """The share of hunts that ended in a kill."""
        return estimate("win_rate", self)

    @property
    def sunk_rate(self) -> Interval:
        """The share of hunts in which the attacker was sunk."""
        return estimate("sunk_rate", self)

    def minus(self, other: "Result") -> Interval:
        """The paired difference in score."""
        check_same_hunts([self, other])
        return estimate("score", self, other)

    @property
    def marks(self) -> Marks:
        """The set of warnings that a table should carry, such as "cheats" or "unfinished"."""
        marks = self._marks | training_marks(self.training)
        return marks | {CHEATS} if self.cheats else marks

    @property
    def caveat(self) -> str:
        """The marks as one phrase."""
        return marks_text(self.marks)

    @property
    def label(self) -> str:
        """The agent's name with its marks."""
        return labelled(self.agent, self.marks)

    @property
    def task(self) -> str:
        """The id, with any rule that was changed."""
        changes = rule_options(self.env_options)
        if self.n_attackers:
            changes["n_attackers"] = self.n_attackers
        shown = ", ".join(f"{name}={short_text(value, 60)}" for name, value in changes.items())
        return f"{self.env_id} with {shown}" if shown else self.env_id

    def __repr__(self) -> str:
        text = (
            f"{self.label} on {self.task}, {len(self.scores):,} games: score {self.score:.1f}, "
            f"wins {self.win_rate:.1%}, sunk {self.sunk_rate:.1%} (95% intervals)"
        )
        if self.played_on:
            observation, actions = self.played_on
            text += f". It played on observation={observation!r} and actions={actions!r}"
        return text


# One agent: a result, or one for each training seed.
Results = Result | Sequence[Result]

_MEASURES: dict[str, Callable[[Result], NDArray[Any]]] = {
    "win_rate": lambda result: result.wins,
    "score": lambda result: result.scores,
    "sunk_rate": lambda result: result.outcomes == "sunk",
    "steps": lambda result: result.steps,
}


def runs_of(agent: Results) -> list[Result]:
    """An agent's results as a list, checked to be the training seeds of one model."""
    runs = list(agent) if isinstance(agent, Sequence) else [agent]
    for result in runs:
        if not isinstance(result, Result):
            raise InputTypeError(f"expected a result of evaluate, or a list of them, not a {type(result).__name__}")
    if not runs:
        raise InputValueError("an agent needs at least one result")
    check_one_model([(run.label, _kind_of(run), run.training) for run in runs])
    return runs


def _kind_of(result: Result) -> tuple[str, ...]:
    """What the results in one row must share: the period of their wipes, and their model."""
    model = result._kind or (result.agent,)
    return (str(result.wipe_every), *model)


def marks_of(runs: Sequence[Result]) -> Marks:
    """The marks of an agent's row, which are those of all its results."""
    return NO_MARKS.union(*(run.marks for run in runs))


def hunts_differ(first: Result, other: Result) -> str:
    """The reason why two results cannot be paired, or an empty text if they can."""
    differences = first._rules.differences(other._rules)
    if first.n_attackers != other.n_attackers:
        differences = [*differences, "n_attackers"]
    if differences:
        return f"they differ in {', '.join(differences)}"
    if not np.array_equal(first.seeds, other.seeds):
        return "evaluate both with the same seed and games"
    return ""


def check_same_hunts(results: Sequence[Result]) -> None:
    """Refuse results that cannot all be paired."""
    for result in results[1:]:
        reason = hunts_differ(results[0], result)
        if reason:
            raise InputValueError(f"these results come from different hunts: {reason}")


def values_of(measure: str, agent: Results) -> NDArray[Any]:
    """An agent's values of a measure, as [training seed, hunt]."""
    if measure in _MEASURES:
        return np.array([_MEASURES[measure](result) for result in runs_of(agent)])
    return np.array([result.measures[measure] for result in runs_of(agent)])


def _policies(agent: Results) -> list[tuple[str, int | None]]:
    """What tells each training seed's policy from any other."""
    return [(run._identity or run.agent, run.training_seed) for run in runs_of(agent)]


def estimate(measure: str, agent: Results, minus: Results | None = None, where: Flags | None = None) -> Interval:
    """A measure's mean, or its paired difference over the hunts that both agents played.

    If both sides are the same policies, as with and without wipes, the training seeds are paired too.
    """
    values = values_of(measure, agent)
    hunts = runs_of(agent)[0]._rules.episode_hunts
    if minus is None:
        return interval(values, hunts=hunts, where=where)
    same_seeds = _policies(agent) == _policies(minus)
    return interval(values, values_of(measure, minus), hunts=hunts, where=where, same_seeds=same_seeds)
