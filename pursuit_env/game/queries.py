"""Routes and likelihoods for Python callers."""

import numpy as np

from .jit import Array, kernel
from .routes import next_cell, route_length
from .sea import Atlas, map_of, sea_of
from .sensors import likelihood


@kernel
def _fill_route(atlas: Atlas, slot: int, start: int, goal: int, squares: Array) -> int:
    sea = sea_of(atlas, slot)
    length = route_length(sea, start, goal)
    for move in range(length):
        start = next_cell(sea, start, goal)
        squares[move, 0], squares[move, 1] = sea.cells[start].row, sea.cells[start].col
    return length


def route_squares(atlas: Atlas, slot: int, start: int, goal: int) -> list[tuple[int, int]]:
    """The `(row, col)` after each move from one cell to another. The cells must be valid."""
    squares = np.empty((atlas[0].shape[1], 2), np.int64)
    length = _fill_route(atlas, slot, start, goal, squares)
    return [(row, col) for row, col in squares[:length].tolist()]


@kernel
def reading_likelihood(records: Array, atlas: Atlas, attacker: int, target: int, reading: int) -> float:
    return likelihood(records[0], sea_of(atlas, 0), attacker, target, reading)


def land_of(atlas: Atlas, slot: int) -> Array:
    """A slot's map, True on land."""
    cells, nearest = map_of(atlas, slot)
    land = np.ones(nearest.shape, np.bool_)
    land[cells["row"], cells["col"]] = False
    return land
