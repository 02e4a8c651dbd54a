"""95% intervals."""

import functools
import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pursuit_env.game.arrays import Flags, Floats

_Z = NormalDist().inv_cdf(0.975)


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


@functools.cache
def t_quantile(freedom: int) -> float:
    from scipy import stats  # it is slow to import, so only when it is needed

    return float(stats.t.ppf(0.975, freedom))


def mean_interval(values: ArrayLike, minus: ArrayLike | None = None) -> Interval:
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
            seeds_part += t_quantile(runs - 1) ** 2 * side.mean(1).var(ddof=1) / runs
            # The spread of the seeds' means already holds the luck that differs between seeds.
            residuals = side - side.mean(0) - side.mean(1, keepdims=True) + side.mean()
            game_variance -= (residuals**2).sum() / ((runs - 1) * (games - 1)) / runs
    half = math.sqrt(seeds_part + t_quantile(games - 1) ** 2 * max(0.0, game_variance) / games)
    return Interval(mean, mean - half, mean + half)


def _wilson(share: float, count: int) -> Interval:
    """It stays inside 0 to 1, and is not empty at either end."""
    from scipy import stats

    return Interval(share, *map(float, stats.binomtest(round(share * count), count).proportion_ci(method="wilson")))


def _tango(only_first: float, only_second: float, count: int) -> Interval:
    """Tango's (1998) score interval for paired proportions, from the shares of pairs that disagree each way."""
    mean = only_first - only_second

    def is_plausible(gap: float) -> bool:
        linear = (2 - mean) * gap - only_first - only_second
        likeliest = (math.sqrt(max(0.0, linear**2 + 8 * only_second * gap * (1 - gap))) - linear) / 4
        return count * (mean - gap) ** 2 <= _Z**2 * (2 * likeliest + gap * (1 - gap))

    def end(inside: float, outside: float) -> float:
        for _ in range(50):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_plausible(middle) else (inside, middle)
        return inside

    return Interval(mean, end(mean, -1.0), end(mean, 1.0))


def by_episode(values: Floats, counted: Flags) -> Floats:
    """A value for each episode, with the mean of the counted hunts and, to first order, that mean's variance."""
    sums, counts = (values.reshape(len(values), *counted.shape) * counted).sum(2), counted.sum(1)
    means = sums.sum(1, keepdims=True) / counts.sum()
    return means + (sums - means * counts) / counts.mean()


def interval(
    values: ArrayLike,
    minus: ArrayLike | None = None,
    *,
    hunts: int = 1,
    where: Flags | None = None,
    same_seeds: bool = False,
) -> Interval:
    """The mean of values by hunt, or by [training seed, hunt], or its paired difference over the hunts of both.

    Each `hunts` in a row are one episode, and episodes are the independent units. `where` picks some of the hunts.
    With `same_seeds`, each row of one side pairs with that of the other. Booleans make a rate.
    """
    given = [np.atleast_2d(side) for side in (values, minus) if side is not None]
    given = [side[:, : min(other.shape[1] for other in given)] for side in given]
    counted = np.ones(given[0].shape[1], np.bool_) if where is None else where
    episodes = (
        given if hunts == 1 and where is None else [by_episode(side, counted.reshape(-1, hunts)) for side in given]
    )
    by_t = mean_interval(episodes[0].astype(float) - episodes[1]) if same_seeds else mean_interval(*episodes)
    if any(side.dtype != np.bool_ for side in given):
        return by_t
    first, *second = (side[:, counted] if same_seeds else side.mean(0)[counted] for side in given)
    if second:
        only_first, only_second = np.mean(first * (1 - second[0])), np.mean(second[0] * (1 - first))
        rate = _tango(float(only_first), float(only_second), first.shape[-1])
    else:
        rate = _wilson(float(first.mean()), len(first))
    if hunts == 1 and all(len(side) == 1 for side in given):
        return rate
    # Student's covers the seeds and the campaigns, but sees no spread in an event that is rare. So take the wider.
    return Interval(
        rate.mean, max(-1.0 if second else 0.0, min(rate.low, by_t.low)), min(1.0, max(rate.high, by_t.high))
    )
