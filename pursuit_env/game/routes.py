"""Shortest routes by water, found backwards from the goal.

`Sea.routes` is one of two things. A small fixed map has a square *table*, [goal, cell], made once and shared.
Any other map has a *workspace* for each slot, in which A* finds one route at a time and remembers its cells.
Both hold entries of `length << 16 | next cell`.
"""

from typing import Any

from numba import types

from .compiling.deferred import deferred
from .compiling.jit import Array, inline, int64, kernel, uint32
from .sea import LAND, SEA_TYPE, Sea, manhattan

MAX_TABLE_CELLS = 2048

# The rows of a workspace. _GOAL and _DISTANCE hold their number plus one, so that zero means unknown.
_ENTRY, _GOAL, _DISTANCE, _TOUCHED, _OPEN, _OTHER_OPEN = range(6)
SCRATCH_ROWS = (_TOUCHED, _OPEN, _OTHER_OPEN)  # free for other uses between searches


def workspace_shape(squares: int) -> tuple[int, int]:
    """Never square, which is how a workspace is told from a table."""
    return _OTHER_OPEN + 1, max(squares, 256)


@inline
def _closer_neighbour(sea: Sea, distances: Array, cell: int) -> Any:
    """The first of north, east, south and west that is one cell closer to the goal."""
    for direction in range(4):
        neighbour = sea.cells[cell].neighbours[direction]
        if neighbour != LAND and distances[neighbour] + 1 == distances[cell]:
            return int64(neighbour)
    return int64(cell)


@kernel
def fill_table(cells: Array, nearest: Array, table: Array, scratch: Array) -> None:
    """Every route, by a breadth-first search from each goal. `scratch` is uint32 [2, cells]."""
    sea = Sea(cells, nearest, table)
    distances, queue = scratch[0], scratch[1]
    for goal in range(len(cells)):
        for cell in range(len(cells)):
            distances[cell] = 0
        distances[goal], queue[0], queued = 2, goal, 1  # from 2, so that "unknown" is next to no distance
        for head in range(len(cells)):
            cell = queue[head]
            table[goal, cell] = (int64(distances[cell]) - 2) << 16 | _closer_neighbour(sea, distances, cell)
            for direction in range(4):
                neighbour = cells[cell].neighbours[direction]
                if neighbour != LAND and distances[neighbour] == 0:
                    distances[neighbour], queue[queued] = distances[cell] + 1, neighbour
                    queued += 1


@deferred(SEA_TYPE, types.int64, types.int64)
def _search(sea: Sea, start: int, goal: int) -> None:
    """A* from the goal back to the start. It closes every cell of every shortest route, to break their ties.

    A move changes distance plus estimate by 0 or 2, so two stacks do the work of a priority queue.
    """
    distances, touched = sea.routes[_DISTANCE], sea.routes[_TOUCHED]
    now, later = sea.routes[_OPEN], sea.routes[_OTHER_OPEN]
    distances[goal], touched[0], now[0] = 1, goal, goal
    touched_count, now_count, later_count = 1, 1, 0
    bound = 1 + manhattan(sea, goal, start)
    while True:
        while now_count:
            now_count -= 1
            cell = now[now_count]
            estimate = manhattan(sea, cell, start)
            if distances[cell] + estimate < bound:  # reached by a better way since it was stacked
                continue
            distance = distances[cell] + 1
            for direction in range(4):
                neighbour = sea.cells[cell].neighbours[direction]
                if neighbour == LAND or 0 < distances[neighbour] <= distance:
                    continue
                if distances[neighbour] == 0:
                    touched[touched_count] = neighbour
                    touched_count += 1
                distances[neighbour] = distance
                if manhattan(sea, neighbour, start) < estimate:
                    now[now_count] = neighbour
                    now_count += 1
                else:
                    later[later_count] = neighbour
                    later_count += 1
        if 0 < distances[start] <= bound:
            break
        now, later, now_count, later_count = later, now, later_count, 0
        bound += 2
    on_route = int64(start)
    for length in range(int64(distances[start]) - 1, -1, -1):
        following = _closer_neighbour(sea, distances, on_route) if length else on_route
        sea.routes[_ENTRY, on_route], sea.routes[_GOAL, on_route] = length << 16 | following, goal + 1
        on_route = following
    for index in range(touched_count):
        distances[touched[index]] = 0


@inline
def has_table(sea: Sea) -> bool:
    return sea.routes.shape[0] == sea.routes.shape[1]


@inline
def _entry(sea: Sea, cell: int, goal: int) -> Any:
    if has_table(sea):
        return int64(sea.routes[uint32(goal), uint32(cell)])
    if sea.routes[_GOAL, cell] != goal + 1:
        _search(sea, int64(cell), int64(goal))
    return int64(sea.routes[_ENTRY, cell])


@inline
def next_cell(sea: Sea, cell: int, goal: int) -> Any:
    """One move along the route; the goal itself from the goal."""
    return _entry(sea, cell, goal) & 0xFFFF


@inline
def route_length(sea: Sea, cell: int, goal: int) -> Any:
    return _entry(sea, cell, goal) >> 16


@inline
def cell_after(sea: Sea, cell: int, goal: int, moves: int) -> Any:
    for _ in range(moves):
        cell = next_cell(sea, cell, goal)
    return cell


@inline
def forget_routes(sea: Sea) -> None:
    """Empty a workspace, for a new map."""
    for cell in range(len(sea.cells)):
        sea.routes[_GOAL, cell] = 0
