"""95% intervals."""

import math
from typing import NamedTuple

import numpy as np

from pursuit_env.game.jit import Array

# Student's t at 97.5% by degrees of freedom. A table spares every user SciPy, which slows numba's start.
_T = {
    math.inf: 1.960, 120: 1.980, 60: 2.000, 30: 2.042, 20: 2.086, 15: 2.131, 10: 2.228, 8: 2.306, 6: 2.447,
    5: 2.571, 4: 2.776, 3: 3.182, 2: 4.303, 1: 12.706,
}  # fmt: skip


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def _t_quantile(freedom: float) -> float:
    """Interpolated on a scale on which the table is nearly straight; it errs on the wide side."""
    return math.exp(np.interp(1 / freedom, [1 / known for known in _T], np.log(list(_T.values()))))


def mean_interval(values: Array, minus: Array | None = None) -> Interval:
    """The mean of values by game, or by [training seed, game], less that of others on the same games.

    Seeds and games are crossed random effects. Each variance takes its own t (Banerjee's interval), because
    pooling their degrees of freedom covers the truth too seldom with three seeds.
    """
    sides = [np.atleast_2d(np.asarray(side, float)) for side in (values, minus) if side is not None]
    by_game = sides[0].mean(0) - (sides[1].mean(0) if minus is not None else 0)
    mean, games = float(by_game.mean()), len(by_game)
    if games < 2:
        return Interval(mean, -math.inf, math.inf)
    seeds_part, game_variance = 0.0, by_game.var(ddof=1)
    for side in sides:
        if (runs := len(side)) > 1:
            seeds_part += _t_quantile(runs - 1) ** 2 * side.mean(1).var(ddof=1) / runs
            # The spread of the seeds' means already holds the luck that differs between seeds.
            residuals = side - side.mean(0) - side.mean(1, keepdims=True) + side.mean()
            game_variance -= (residuals**2).sum() / ((runs - 1) * (games - 1)) / runs
    half = math.sqrt(seeds_part + _t_quantile(games - 1) ** 2 * max(0.0, game_variance) / games)
    return Interval(mean, mean - half, mean + half)


def share_interval(flags: Array) -> Interval:
    """Wilson's interval, which stays inside 0 to 1 and is not empty at either end."""
    count, share, z = len(flags), float(np.mean(flags)), _T[math.inf]
    middle = (share + z * z / (2 * count)) / (1 + z * z / count)
    half = z * math.sqrt(share * (1 - share) / count + z * z / (4 * count**2)) / (1 + z * z / count)
    return Interval(share, max(0.0, middle - half), min(1.0, middle + half))
