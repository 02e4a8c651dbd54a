"""What the target hears of a reading: a noisy bearing and a noisy strength."""

from typing import Any

import numpy as np

from ..compiling.jit import Array, Record, inline
from ..random_streams import below

EARSHOT_MARGIN = 3  # beyond the sonar's range
SECTORS, BANDS = 8, 4  # clockwise from north; from the nearest, which is the loudest

# Probabilities in twentieths, by the attacker's band: of each strength, and of each clockwise error in the bearing.
TWENTIETHS = 20
STRENGTHS = np.array([[17, 3, 0, 0], [2, 15, 3, 0], [0, 3, 14, 3], [0, 1, 4, 15]])
BEARING_ERRORS = np.array(
    [
        [18, 1, 0, 0, 0, 0, 0, 1],
        [16, 2, 0, 0, 0, 0, 0, 2],
        [12, 3, 1, 0, 0, 0, 1, 3],
        [8, 4, 2, 0, 0, 0, 2, 4],
    ]
)


@inline
def within_earshot(rules: Record, down: int, right: int) -> bool:
    return max(abs(down), abs(right)) <= rules.sonar_range + EARSHOT_MARGIN


@inline
def _sector(down: int, right: int) -> int:
    if abs(down) > 2 * abs(right):
        return 4 if down > 0 else 0
    if abs(right) > 2 * abs(down):
        return 2 if right > 0 else 6
    if right > 0:
        return 3 if down > 0 else 1
    return 5 if down > 0 else 7


@inline
def _band(distance: int) -> int:
    return int(distance > 1) + int(distance > 3) + int(distance > 6)


@inline
def _draw(mind: Record, twentieths: Array) -> int:
    drawn, index = below(mind, TWENTIETHS), 0
    while drawn >= twentieths[index]:
        drawn -= twentieths[index]
        index += 1
    return index


@inline
def listen(mind: Record, down: int, right: int) -> tuple[Any, Any]:
    """The bearing and the strength that are heard of an attacker at this offset from the target."""
    band = _band(abs(down) + abs(right))
    bearing = (_sector(down, right) + _draw(mind, BEARING_ERRORS[band])) % SECTORS
    return bearing, _draw(mind, STRENGTHS[band])
