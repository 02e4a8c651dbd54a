"""The features that a memory has to beat. A decoder sees each beside the latest observation, as it does the memory."""

from collections.abc import Callable

import numpy as np

from pursuit_env.game.arrays import Features

from .trace import Trace

FEW = 4
PRIOR = "prior"  # the one control that does not see the latest observation


def _nothing(trace: Trace) -> Features:
    return np.zeros((len(trace), 0), np.float32)


def _earlier_inputs(trace: Trace) -> Features:
    """With zeros from before the episode."""
    inputs, episodes = trace.inputs, trace.episodes
    earlier = np.zeros((len(trace), FEW - 1, inputs.shape[1]), np.float32)
    for back in range(1, FEW):
        earlier[back:, back - 1] = inputs[:-back] * (episodes[back:] == episodes[:-back])[:, None]
    return earlier.reshape(len(trace), -1)


# Each gives None for a trace that it does not apply to.
CONTROLS: dict[str, Callable[[Trace], Features | None]] = {
    "last observation": _nothing,
    f"last {FEW} observations": _earlier_inputs,
    "untrained": lambda trace: trace.untrained_memories,
    PRIOR: _nothing,
}
