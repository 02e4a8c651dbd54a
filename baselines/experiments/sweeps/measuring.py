"""Playing points. Their batches form one stream of jobs, so that no worker waits for a point to end."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pursuit_env.game.jit import Array
from pursuit_env.game.leg import KILL, SUNK

from ...agents.base import Agent
from ...agents.registry import build
from ...evaluation.intervals import Interval, mean_interval, share_interval
from ...evaluation.loop import PLAYED, play_named
from ...evaluation.protocol import batch_size, game_seeds
from ...evaluation.workers import Workers
from .distance import distance_bytes, distances
from .points import USUAL_MEASURES, Measured, Point, Row


def _play(agent: Agent, seeds: Array, measures: list[str]) -> tuple[Array, float, Array | float]:
    if "decision_ms" in measures:
        play_named(agent, seeds[:1])  # loading the kernels is no part of a decision
    return *play_named(agent, seeds), distances(agent, seeds) if "distance" in measures else math.nan


@dataclass
class _Tally:
    point: Point
    played: Array
    distances: Array
    seconds: float = 0.0
    done: int = 0

    def measured(self) -> Measured:
        return {
            "win_rate": share_interval(self.played["outcome"] == KILL),
            "score": mean_interval(self.played["pool"]),
            "sunk_rate": share_interval(self.played["outcome"] == SUNK),
            "steps": mean_interval(self.played["legs"]),
            "decision_ms": Interval(1000 * self.seconds / self.done, -math.inf, math.inf),
            "distance": mean_interval(self.distances),
        }


def measure(
    points: Iterable[Point], measures: list[str], workers: Workers, progress: Callable[[int], Any]
) -> Iterator[Row]:
    """Give each point as it finishes. Only the points that are being played hold their games in memory."""
    in_flight: dict[int, tuple[_Tally, slice]] = {}

    def jobs() -> Iterator[tuple[Any, ...]]:
        numbers = itertools.count()
        for point in points:
            agent = build(point.agent, point.rules, **point.agent_options)
            watching = distance_bytes(agent) if "distance" in measures else 0
            size = batch_size(point.rules, agent.bytes_per_game() + watching, agent.max_batch)
            tally = _Tally(point, np.empty(point.games, PLAYED), np.empty(point.games))
            for first in range(0, point.games, size):
                in_flight[next(numbers)] = tally, slice(first, first + size)
                yield agent, game_seeds(point.seed, first, min(size, point.games - first)), measures

    for number, (played, seconds, distance) in workers.run(_play, jobs()):
        tally, games = in_flight.pop(number)
        tally.played[games], tally.distances[games] = played, distance
        tally.seconds += seconds
        tally.done += len(played)
        progress(len(played))
        if tally.done == tally.point.games:
            every = tally.measured()
            yield tally.point, {name: every[name] for name in every if name in (*measures, *USUAL_MEASURES)}
