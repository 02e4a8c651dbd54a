"""The evasive target's tuned constants, and the switches of its ablation. None of them is an option."""

from typing import NamedTuple

import numpy as np

GOALS = ("patrol", "flee", "hide", "wait")
PATROL, FLEE, HIDE, WAIT = range(len(GOALS))


class Character(NamedTuple):
    """Each tuple has an entry for each goal."""

    # At a threat of 0, a half and 1.
    urgency: tuple[tuple[float, ...], ...] = ((0.5, 0, -1), (-1, 1, 0.3), (-0.5, 1.2, 0.3), (0, 0.9, 1.7))
    # Of a place's gain, sidestep, moves, room and offline.
    weights: tuple[tuple[float, ...], ...] = (
        (0, 0, 0, 0, 0),
        (0.1, 0, -0.4, 0.15, 0.2),
        (-0.15, 0.1, -0.5, 0.2, 0.15),
        (0, 0, -0.5, 0.05, 0),
    )
    reach: tuple[int, ...] = (0, 3, 2, 1)
    patience: tuple[int, ...] = (0, 6, 6, 6)
    allowed: tuple[bool, ...] = (True, True, True, True)
    network: bool = True
    fuzzy: bool = True
    graded: bool = True


CHARACTER = np.dtype(
    [
        ("urgency", np.float64, (len(GOALS), 3)),
        ("weights", np.float64, (len(GOALS), 5)),
        ("reach", np.int32, (len(GOALS),)),
        ("patience", np.int32, (len(GOALS),)),
        ("allowed", np.uint8, (len(GOALS),)),  # numba has no nested arrays of bool
        ("network", np.bool_),
        ("fuzzy", np.bool_),
        ("graded", np.bool_),
    ],
    align=True,
)
