"""The goals: where each would take the target, and how they rank.

Every plan is a *dog-leg*: a straight run by water, a right-angled turn, and another. So its end is reachable, its
length is that of a shortest route, and planning costs the same on a map of any size.
"""

from typing import Any

import numpy as np

from ..compiling.jit import Array, Record, inline, int64
from ..random_streams import below
from ..sea import EAST, LAND, NORTH, SOUTH, WEST
from .character import FLEE, GOALS, HIDE, PATROL, WAIT

PATROL_RUN = 8
_NO_PLAN = -np.inf

Offset = tuple[float, float]  # down and right from the target


@inline
def patrol_waypoint(cells: Array, mind: Record, start: int) -> Any:
    """The end of a random dog-leg. Land cuts a run short."""
    cell, direction = int64(start), below(mind, 4)
    for heading in direction, (direction + 1 + 2 * below(mind, 2)) % 4:
        for _ in range(1 + below(mind, PATROL_RUN)):
            if cells[cell].neighbours[heading] != LAND:
                cell = int64(cells[cell].neighbours[heading])
    return cell


@inline
def _facing(down: float, right: float) -> int:
    if abs(right) > abs(down):
        return EAST if right > 0 else WEST
    return SOUTH if down > 0 else NORTH


@inline
def _worth(weights: Array, goal: int, cells: Array, start: int, cell: int, attacker: Offset) -> float:
    """What a place is worth to a goal, or _NO_PLAN if it does not serve it."""
    place = cells[cell]
    down, right = place.row - cells[start].row, place.col - cells[start].col
    rows_off, cols_off = attacker[0] - down, attacker[1] - right
    distance = abs(attacker[0]) + abs(attacker[1])
    gain = abs(rows_off) + abs(cols_off) - distance
    facing = _facing(rows_off, cols_off)
    ahead, behind = place.neighbours[facing], place.neighbours[(facing + 2) % 4]
    if goal == FLEE:
        serves = gain > 0
    elif goal == HIDE:
        serves = ahead == LAND
    else:
        serves = ahead != LAND and behind != LAND
    if not serves:
        return _NO_PLAN
    sidestep = abs(down * attacker[1] - right * attacker[0]) / max(distance, 1.0)
    room = 0
    for direction in range(4):
        room += place.neighbours[direction] != LAND
    offline = min(abs(rows_off), abs(cols_off), 2.0)
    moves = abs(down) + abs(right)
    return weights[0] * gain + weights[1] * sidestep + weights[2] * moves + weights[3] * room + weights[4] * offline


@inline
def _plan(character: Record, goal: int, cells: Array, start: int, attacker: Offset) -> tuple[float, Any]:
    """The worth and the cell of the best place within a goal's reach; the first found on a tie."""
    weights, reach = character.weights[goal], character.reach[goal]
    best, best_cell = _worth(weights, goal, cells, start, start, attacker), start
    for direction in range(4):
        corner = start
        for run in range(1, reach + 1):
            corner = int64(cells[corner].neighbours[direction])
            if corner == LAND:
                break
            for turn, moves in (0, 1), (1, reach - run), (3, reach - run):
                cell = corner
                for _ in range(moves):
                    if turn:
                        cell = int64(cells[cell].neighbours[(direction + turn) % 4])
                    if cell == LAND:
                        break
                    worth = _worth(weights, goal, cells, start, cell, attacker)
                    if worth > best:
                        best, best_cell = worth, cell
    return best, best_cell


@inline
def _urgency(knots: Array, threat: float) -> float:
    if threat < 0.5:
        return knots[0] + (knots[1] - knots[0]) * 2 * threat
    return knots[1] + (knots[2] - knots[1]) * (2 * threat - 1)


@inline
def choose_goal(rules: Record, cells: Array, target: Record, threat: float, attacker: Offset) -> None:
    """Take up the goal that ranks first, and its waypoint. With no plan for any other, that is the patrol."""
    character, mind, start = rules.character, target.mind, int64(target.cell)
    best, best_goal, waypoint = _NO_PLAN, PATROL, int64(target.waypoint)
    for goal in range(len(GOALS)):
        if not character.allowed[goal] or (goal == WAIT and not rules.collisions):
            continue
        worth, cell = (0.0, waypoint) if goal == PATROL else _plan(character, goal, cells, start, attacker)
        rank = _urgency(character.urgency[goal], threat) + worth
        if rank > best:
            best, best_goal, waypoint = rank, goal, cell
    if best_goal == PATROL and mind.goal != PATROL:
        waypoint = patrol_waypoint(cells, mind, start)
    target.waypoint, mind.goal, mind.patience = waypoint, best_goal, character.patience[best_goal]
