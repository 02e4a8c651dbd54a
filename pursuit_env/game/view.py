"""A *view*: the row of integers that an observation is made from.

It holds the sensors, then the hidden state if it is a full view, then the map if maps are generated.
"""

import numpy as np

from .jit import Array, Record, inline, uint32
from .rules import Rules
from .sea import Sea
from .sensors import READINGS
from .target import TURN_EVERY

ROW, COL, READING, POOL, TARGET_ROW, TARGET_COL, WAYPOINT_ROW, WAYPOINT_COL, CLOCK, ALERTED = range(10)
SENSOR_WIDTH, FULL_WIDTH = POOL + 1, ALERTED + 1


def view_bounds(rules: Rules, full: bool) -> Array:
    """One more than the largest value of each entry."""
    square = [rules.rows, rules.cols]
    hidden = [*square, *square, TURN_EVERY, 2] if full else []
    land = [2] * (rules.rows * rules.cols) if rules.generated else []
    return np.array([*square, READINGS, rules.fuel + 1, *hidden, *land], np.int64)


@inline
def write_view(rules: Record, sea: Sea, game: Record, full: bool, view: Array) -> None:
    attacker = sea.cells[uint32(game.attacker.cell)]
    view[ROW], view[COL] = attacker.row, attacker.col
    view[READING], view[POOL] = game.attacker.reading, min(game.pool, rules.fuel)
    if full:
        target, waypoint = sea.cells[uint32(game.target.cell)], sea.cells[uint32(game.target.waypoint)]
        view[TARGET_ROW], view[TARGET_COL] = target.row, target.col
        view[WAYPOINT_ROW], view[WAYPOINT_COL] = waypoint.row, waypoint.col
        view[CLOCK], view[ALERTED] = game.target.clock, game.target.alerted
    if rules.map_seed_count:
        land = view[FULL_WIDTH if full else SENSOR_WIDTH :]
        for square in range(len(land)):
            land[square] = 1
        for cell in range(len(sea.cells)):
            land[sea.cells[uint32(cell)].row * sea.nearest.shape[1] + sea.cells[uint32(cell)].col] = 0
