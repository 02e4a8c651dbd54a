"""The features that a memory has to beat."""

from collections.abc import Callable

import numpy as np

from pursuit_env.game.arrays import Features
from pursuit_env.observations import Observer

from .trace import Trace

FEW = 4


def _last_observations(trace: Trace, count: int) -> Features:
    """As observation="features", with zeros from before the episode. A generated map comes once."""
    rules = trace.rules
    latest = Observer(rules, "features", 1).encode(np.ascontiguousarray(trace.observations))
    without_map, episodes = latest[:, : latest.shape[1] - rules.generated * rules.rows * rules.cols], trace.episodes
    earlier = np.zeros((len(trace), count - 1, without_map.shape[1]), np.float32)
    for back in range(1, count):
        earlier[back:, back - 1] = without_map[:-back] * (episodes[back:] == episodes[:-back])[:, None]
    return np.hstack([latest, earlier.reshape(len(trace), -1)])


# Each gives None for a trace that it does not apply to.
CONTROLS: dict[str, Callable[[Trace], Features | None]] = {
    "prior": lambda trace: np.zeros((len(trace), 0), np.float32),
    "last observation": lambda trace: _last_observations(trace, 1),
    f"last {FEW} observations": lambda trace: _last_observations(trace, FEW),
    "untrained": lambda trace: trace.untrained_memories,
}
