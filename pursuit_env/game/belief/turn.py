"""How a belief is held, and one turn of a roaming target.

A belief is a *weight* for each group of waypoints, and three `totals` for each cell. The probability of a moving
target on a cell, bound for one waypoint of a group, is the weight times `totals[SCALE, cell]`, so a reading rescales a
cell without touching its weights. `totals[MOVING]` is the sum over its waypoints. A target that is on its waypoint is
in no group, but in `totals[RESTING]`.

A turn starts from what is *leaving*: for each group, the probability that a target sets out from the cell for one
of its waypoints. That is the moving target's, and the resting target's share, since it first draws a new waypoint.
"""

from ..compiling.jit import Array, Record, inline, subroutine
from .waypoint_groups import Groups

SCALE, MOVING, RESTING = range(3)


@inline
def probability_of(totals: Array, cell: int) -> float:
    return totals[MOVING, cell] + totals[RESTING, cell]


@inline
def note_leaving(groups: Groups, cell: int, weights: Array, totals: Array, leaving: Array) -> None:
    scale, share = totals[SCALE, cell], totals[RESTING, cell] * (1 / totals.shape[1])
    for group in range(groups.firsts[cell], groups.firsts[cell + 1]):
        leaving[group] = weights[group] * scale + share


@inline
def _fed(record: Record, leaving: Array) -> float:
    return leaving[record.feeders[0]] + leaving[record.feeders[1]] + leaving[record.feeders[2]]


@subroutine
def advance(
    groups: Groups, totals: Array, leaving: Array, moves: Array, turns_left: int, on_route: Array, weights: Array,
    new_totals: Array, new_leaving: Array,
) -> None:  # fmt: skip
    """One turn, which also notes what is leaving at the next. It drops a cell with more `moves` than `turns_left`.

    While turns are left, only a cell that is `on_route` gets its weights and its moving total.
    """
    water, records = totals.shape[1], groups.groups
    for cell in range(water):
        resting, moving = 0.0, 0.0
        if moves[cell] <= turns_left:
            arrivals = groups.arrivals[cell]
            resting = totals[RESTING, cell] * (1 / water)  # it drew its own cell
            resting += (leaving[arrivals[0]] + leaving[arrivals[1]]) + (leaving[arrivals[2]] + leaving[arrivals[3]])
            share, first, stop = resting * (1 / water), groups.firsts[cell], groups.firsts[cell + 1]
            if turns_left and not on_route[cell]:
                for group in range(first, stop):
                    new_leaving[group] = _fed(records[group], leaving) + share
            else:
                for group in range(first, stop):
                    weight = _fed(records[group], leaving)
                    weights[group], new_leaving[group] = weight, weight + share
                    moving += weight * records[group].size
        new_totals[SCALE, cell], new_totals[MOVING, cell], new_totals[RESTING, cell] = moving > 0, moving, resting
