"""The paired comparison of two agents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .intervals import Interval, mean_interval
from .results import Result


@dataclass(frozen=True)
class Comparison:
    """The first agent minus the second, game by game. Each interval has `mean`, `low` and `high`, at 95%."""

    first: str
    second: str
    games: int
    score: Interval
    win_rate: Interval

    def __str__(self) -> str:
        return (
            f"{self.first} minus {self.second}, over {self.games:,} paired games: "
            f"score {self.score:+.1f}, wins {self.win_rate:+.1%} (95% intervals)"
        )


def compare(first: Result | Sequence[Result], second: Result | Sequence[Result]) -> Comparison:
    """The paired difference of two agents on the same hunts.

    Either may be a list with one result for each training seed; the interval then covers seeds and games.
    """
    sides = [list(side) if isinstance(side, Sequence) else [side] for side in (first, second)]
    if not all(isinstance(result, Result) for side in sides for result in side):
        raise TypeError("compare takes results of evaluate, or lists of them")
    if not all(sides):
        raise ValueError("compare needs at least one result on each side")
    reference = sides[0][0]
    for result in sides[0] + sides[1]:
        if differences := reference._rules.differences(result._rules):
            raise ValueError(f"these results come from different hunts: they differ in {', '.join(differences)}")
        if not np.array_equal(reference.seeds, result.seeds):
            raise ValueError("these results come from different hunts: evaluate both with the same seed and games")
    names = [side[0].label + f" ({len(side)} training seeds)" * (len(side) > 1) for side in sides]
    score, wins = (
        mean_interval(*(np.array([getattr(result, measure) for result in side]) for side in sides))
        for measure in ("scores", "wins")
    )
    return Comparison(names[0], names[1], len(reference.seeds), score, wins)
