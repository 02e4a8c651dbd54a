"""How far a belief is from the exact one. Beliefs are probabilities, [decision, place]."""

from typing import NamedTuple

import numpy as np

from pursuit_env.game.arrays import Floats, Ints

from ..evaluation.statistics.intervals import Interval, mean_interval


class Measured(NamedTuple):
    """For each held-out decision."""

    bits: Floats
    total_variation: Floats
    log_likelihood: Floats
    bits_with_half: Floats  # of a decoder that was fitted on half the training games


def bits_lost(exact: Floats, beliefs: Floats) -> Floats:
    """The Kullback-Leibler divergence of each belief from the exact one."""
    ratios = np.divide(exact, beliefs, out=np.ones(exact.shape), where=exact > 0)
    return (exact * np.log2(ratios)).sum(1)


def total_variation(exact: Floats, beliefs: Floats) -> Floats:
    return np.abs(beliefs - exact).sum(1) / 2


def log_likelihood(targets: Ints, beliefs: Floats) -> Floats:
    """Of the true target's place, in bits."""
    return np.log2(beliefs[np.arange(len(targets)), targets])


def mean_over_decisions(values: Floats, episodes: Ints) -> Interval:
    """An episode's decisions go together, so the interval is that of a ratio of two sums over episodes."""
    _, units, counts = np.unique(episodes, return_inverse=True, return_counts=True)
    mean = values.mean()
    return mean_interval(mean + (np.bincount(units, values) - mean * counts) / counts.mean())
