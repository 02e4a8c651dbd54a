"""A map as compiled code sees it. A *cell* is a number: a water cell's place in reading order."""

from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from .arrays import Records
from .compiling.jit import Array, inline, int64, kernel, uint32

NORTH, EAST, SOUTH, WEST = range(4)
LAND = -1

CELL = np.dtype(
    [
        ("row", np.int32),
        ("col", np.int32),
        # Two cells see each other when they share an unbroken run of water, named by its first cell.
        ("row_run", np.int32),
        ("col_run", np.int32),
        ("neighbours", np.int32, (4,)),  # north, east, south, west; LAND where there is none
    ],
    align=True,
)


class Sea(NamedTuple):
    cells: Array  # a CELL for each water cell
    nearest: Array  # [row, col]: the cell that a destination there means
    routes: Array  # see routes.py


# As numba's types, for deferred kernels.
CELLS_TYPE = from_dtype(CELL)[::1]
SEA_TYPE = types.NamedTuple([CELLS_TYPE, types.int32[:, ::1], types.uint32[:, ::1]], Sea)

# A batch's seas: Sea's three arrays, each with a first axis of slots, or of 1 where the slots share it.
# A plain tuple, because numba is slow to recognise a named one in a call from Python.
Atlas = tuple[Array, Array, Array]


@inline
def own_or_shared(arrays: Array, slot: int) -> int:
    """A slot's index in arrays that it may share with the others."""
    return int64(slot) if len(arrays) > 1 else 0


@inline
def sea_of(atlas: Atlas, slot: int) -> Sea:
    cells, nearest, routes = atlas
    index = own_or_shared(cells, slot)
    return Sea(cells[index], nearest[index], routes[own_or_shared(routes, slot)])


def map_of(atlas: Atlas, slot: int) -> tuple[Records, NDArray[np.int32]]:
    """A slot's `cells` and `nearest`, for Python callers, which cannot use `sea_of`."""
    cells, nearest, _ = atlas
    index = slot if len(cells) > 1 else 0
    return cells[index], nearest[index]


@inline
def manhattan(sea: Sea, cell: int, other: int) -> Any:
    here, there = sea.cells[uint32(cell)], sea.cells[uint32(other)]
    return abs(here.row - there.row) + abs(here.col - there.col)


@inline
def square_of(sea: Sea, cell: int) -> Any:
    """`row * cols + col`: the action that names a cell."""
    return sea.cells[uint32(cell)].row * sea.nearest.shape[1] + sea.cells[uint32(cell)].col


@inline
def cell_at(sea: Sea, row: int, col: int) -> Any:
    """The cell at a row and column, or LAND, as is everything outside the map."""
    rows, cols = sea.nearest.shape
    if not (0 <= row < rows and 0 <= col < cols):
        return LAND
    cell = sea.nearest[row, col]
    return cell if sea.cells[uint32(cell)].row == row and sea.cells[uint32(cell)].col == col else LAND


@kernel
def survey(cells: Array, nearest: Array) -> None:
    """Build a sea. On entry `nearest` is 1 on land and 0 on exactly `len(cells)` water cells."""
    rows, cols = nearest.shape
    # `nearest` holds distance * step + cell until the end, so a minimum breaks ties in reading order.
    step = 1 << 16
    far = 1 << 30
    count = 0
    for row in range(rows):
        for col in range(cols):
            north = nearest[row - 1, col] if row > 0 else far
            west = nearest[row, col - 1] if col > 0 else far
            if nearest[row, col]:
                nearest[row, col] = min(north, west) + step
                continue
            cell = cells[count]
            cell.row, cell.col, cell.row_run, cell.col_run = row, col, count, count
            for direction in range(4):
                cell.neighbours[direction] = LAND
            if north < step:
                cell.neighbours[NORTH], cell.col_run = north, cells[north].col_run
                cells[north].neighbours[SOUTH] = count
            if west < step:
                cell.neighbours[WEST], cell.row_run = west, cells[west].row_run
                cells[west].neighbours[EAST] = count
            nearest[row, col] = count
            count += 1
    for row in range(rows - 1, -1, -1):
        for col in range(cols - 1, -1, -1):
            south = nearest[row + 1, col] if row + 1 < rows else far
            east = nearest[row, col + 1] if col + 1 < cols else far
            nearest[row, col] = min(nearest[row, col], min(south, east) + step)
    for row in range(rows):
        for col in range(cols):
            nearest[row, col] %= step
