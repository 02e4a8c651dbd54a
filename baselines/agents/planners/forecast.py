"""The exact belief, moved forward to the end of each leg that the attacker could run."""

from typing import NamedTuple

import numpy as np

from pursuit_env.game.belief import MOVING, RESTING, SCALE, Beliefs, advance
from pursuit_env.game.jit import Array, Record, inline, kernel, simd_kernel
from pursuit_env.game.leg import leg_ticks
from pursuit_env.game.rules import ROAMING
from pursuit_env.game.sea import LAND, Atlas, Sea, own_or_shared, sea_of, square_of
from pursuit_env.game.target import turns_within


class Forecast(NamedTuple):
    """A batch's beliefs, and room for the forecast of one. A leg past the horizon meets the last turn foreseen."""

    inflows: Array
    joints: Array
    totals: Array
    spare_joints: Array
    horizon_ticks: int
    negligible: float  # a cell that is less likely than this is dropped
    cell_budget: int  # the horizon also ends once its turns have moved the target on from so many cells
    turns: Array  # [turn]: the belief's totals after so many turns of the target
    kills: Array  # [destination]: the probability of a kill there
    ghosts: Array  # [destination, direction]: the share of `turns` on that neighbour that the kill would have stopped


def new_forecast(
    beliefs: Beliefs, horizon_ticks: int, horizon_turns: int, negligible: float = 0.0, cell_budget: int = 1 << 62
) -> Forecast:
    water = beliefs.tracker.rules.water
    room = np.empty((horizon_turns + 1, 3, water)), np.zeros(water), np.zeros((water, 4))
    return Forecast(
        beliefs.inflows, beliefs.joints, beliefs.totals, beliefs.spare, horizon_ticks, negligible, cell_budget, *room
    )


@inline
def probability_of(totals: Array, cell: int) -> float:
    return totals[MOVING, cell] + totals[RESTING, cell]


@inline
def turn_at(now: Record, ticks: int, last_turn: int) -> int:
    """The forecast's turn for a moment `ticks` from now."""
    return min(turns_within(now.clock, now.alerted, ticks), last_turn)


@simd_kernel
def _meet_before_turn(sea: Sea, cell: int, inflow: Array, joint: Array, totals: Array, ghosts: Array) -> None:
    """A leg's last tick is also a turn, so it catches a target that is about to leave as well as one that comes."""
    row, scale, setting_out = joint[cell], totals[SCALE, cell], totals[RESTING, cell] / len(sea.cells)
    for direction in range(4):
        neighbour = sea.cells[cell].neighbours[direction]
        if neighbour != LAND:
            bits, from_here = inflow[neighbour], 1 << (direction + 2) % 4
            leaving = row[neighbour] * scale + setting_out
            for waypoint in range(len(row)):
                probability = row[waypoint] * scale + setting_out
                leaving += probability if bits[waypoint] & from_here else 0.0
            ghosts[direction] = leaving


@inline
def _drop_negligible(totals: Array, negligible: float) -> int:
    """Gives the number of cells that are left."""
    left = 0
    for cell in range(totals.shape[1]):
        if probability_of(totals, cell) < negligible:
            totals[SCALE, cell] = totals[MOVING, cell] = totals[RESTING, cell] = 0.0
        else:
            left += 1
    return left


@kernel
def foresee(rules: Record, sea: Sea, now: Record, slot: int, forecast: Forecast) -> int:
    """Fill the forecast for one slot, and give its last turn."""
    water, turns, longest = len(sea.cells), forecast.turns, 1
    for cell in range(water):
        longest = max(longest, leg_ticks(sea, cell, now.cell))
        forecast.kills[cell] = 0.0
        for direction in range(4):
            forecast.ghosts[cell, direction] = 0.0
        for total in range(3):
            turns[0, total, cell] = forecast.totals[slot, total, cell]
    horizon = turn_at(now, min(forecast.horizon_ticks, now.pool, longest), len(turns) - 1) * (rules.target == ROAMING)
    joint, inflow = forecast.joints[slot], forecast.inflows[own_or_shared(forecast.inflows, slot)]
    turn, budget = 0, forecast.cell_budget - _drop_negligible(turns[0], forecast.negligible)
    while turn < horizon and budget >= 0:
        for cell in range(water):
            ticks = leg_ticks(sea, cell, now.cell)
            ends_on_turn = turn_at(now, ticks - 1, horizon) == turn and turn_at(now, ticks, horizon) > turn
            if ends_on_turn and probability_of(turns[turn], cell) > 0:
                # A resting target that draws its own cell is counted after the turn.
                forecast.kills[cell] = probability_of(turns[turn], cell) - turns[turn, RESTING, cell] / water
                _meet_before_turn(sea, cell, inflow, joint, turns[turn], forecast.ghosts[cell])
        advance(sea.cells, inflow, joint, turns[turn], forecast.spare_joints[turn % 2], turns[turn + 1])
        joint, turn = forecast.spare_joints[turn % 2], turn + 1
        budget -= _drop_negligible(turns[turn], forecast.negligible)
    for cell in range(water):
        ticks = leg_ticks(sea, cell, now.cell)
        forecast.kills[cell] += probability_of(turns[turn_at(now, ticks, turn)], cell)
        forecast.kills[cell] *= ticks <= now.pool
    return turn


@kernel
def choose_likeliest(records: Array, atlas: Atlas, tracks: Array, forecast: Forecast, actions: Array) -> None:
    """The best probability of a kill on arrival. A near tie goes to the shorter leg."""
    for slot in range(len(tracks)):
        if not tracks[slot].active:
            continue
        sea, now, best = sea_of(atlas, slot), tracks[slot].now, -np.inf
        foresee(records[0], sea, now, slot, forecast)
        for cell in range(len(sea.cells)):
            merit = forecast.kills[cell] - 1e-9 * leg_ticks(sea, cell, now.cell)
            if merit > best:
                best, actions[slot] = merit, square_of(sea, cell)
