"""A fleet as floats: what each attacker's network sees of the others, and what a centralised critic sees."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Features
from ..compiling.jit import Array, kernel
from ..queries import land_of
from ..rules import Rules
from ..sea import map_of
from ..sensors import NOTHING, READINGS
from ..target import TURN_EVERY
from ..view import COL, READING, ROW
from .game import AFLOAT, FleetGame

RADIO_RANGE = 10  # the offset, in squares, that is written as 1
FLEET_FEATURES = 4 + READINGS


@kernel
def write_fleet_features(views: Array, out: Array) -> None:
    """Afloat, the place in the fleet, then the offset and the reading of the nearest other attacker with a contact."""
    for index, view in enumerate(views):
        out[index, 0], out[index, 1] = view[AFLOAT], index / (len(views) - 1)
        least, down, right, reading = 1 << 30, 0, 0, NOTHING
        for other, theirs in enumerate(views):
            distance = abs(theirs[ROW] - view[ROW]) + abs(theirs[COL] - view[COL])
            if theirs[READING] != NOTHING and other != index and distance < least:
                least, down, right = distance, theirs[ROW] - view[ROW], theirs[COL] - view[COL]
                reading = theirs[READING]
        scale = max(RADIO_RANGE, abs(down), abs(right))
        out[index, 2], out[index, 3], out[index, 4 + reading] = down / scale, right / scale, 1


def state_width(rules: Rules, size: int) -> int:
    return 7 + size * (3 + READINGS) + rules.rows * rules.cols * rules.generated


def state_of(hunt: FleetGame) -> Features:
    batch, members = hunt.batch, hunt.members
    rules, game = batch.rules, batch.games[0]
    target = game["target"]
    cells = map_of(batch.atlas, 0)[0][[target["cell"], target["waypoint"], *members["cell"]]]
    squares = np.column_stack([cells["row"] / rules.rows, cells["col"] / rules.cols])
    parts: list[ArrayLike] = [
        squares[:2],
        [target["clock"] / TURN_EVERY, target["alerted"], min(1, game["pool"] / rules.fuel)],
        np.column_stack([squares[2:], members["afloat"], np.eye(READINGS)[members["reading"]]]),
        land_of(batch.atlas, 0) if rules.generated else [],
    ]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)
