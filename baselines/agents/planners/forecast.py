"""The exact belief, moved forward to the end of each leg that the attacker could run."""

from typing import NamedTuple

import numpy as np

from pursuit_env.game.belief import MOVING, RESTING, SCALE, Beliefs, advance
from pursuit_env.game.jit import Array, Record, inline, kernel
from pursuit_env.game.leg import leg_ticks
from pursuit_env.game.routes import next_cell
from pursuit_env.game.rules import ROAMING
from pursuit_env.game.sea import Atlas, Sea, own_or_shared, sea_of, square_of
from pursuit_env.game.target import turns_within


class Forecast(NamedTuple):
    """A batch's beliefs, and room for the forecast of one. A leg past the horizon meets the last turn foreseen."""

    inflows: Array
    joints: Array
    totals: Array
    spare_joints: Array
    horizon_ticks: int
    turns: Array  # [turn]: the belief's totals after so many turns of the target
    kills: Array  # [destination]: the probability of a kill there
    ghosts: Array  # [destination, direction]: the share of `turns` on that neighbour that the kill would have stopped


def new_forecast(beliefs: Beliefs, horizon_ticks: int, horizon_turns: int) -> Forecast:
    water = beliefs.tracker.rules.water
    room = np.zeros((horizon_turns + 1, 3, water)), np.zeros(water), np.zeros((water, 4))
    return Forecast(beliefs.inflows, beliefs.joints, beliefs.totals, beliefs.spare, horizon_ticks, *room)


@inline
def probability_of(totals: Array, cell: int) -> float:
    return totals[MOVING, cell] + totals[RESTING, cell]


@inline
def turn_at(now: Record, ticks: int, last_turn: int) -> int:
    """The forecast's turn for a moment `ticks` from now."""
    return min(turns_within(now.clock, now.alerted, ticks), last_turn)


@inline
def _meet_before_turn(sea: Sea, cell: int, joint: Array, totals: Array, forecast: Forecast) -> None:
    """A leg's last tick is also a turn, so it catches a target that is about to leave as well as one that comes."""
    water = len(sea.cells)
    setting_out = totals[RESTING, cell] / water
    forecast.kills[cell] = probability_of(totals, cell) - setting_out  # one that draws its own cell is counted later
    for waypoint in range(water):
        following = next_cell(sea, cell, waypoint)
        probability = joint[cell, waypoint] * totals[SCALE, cell] + setting_out
        for direction in range(4):
            forecast.ghosts[cell, direction] += probability * (following == sea.cells[cell].neighbours[direction])


@kernel
def foresee(rules: Record, sea: Sea, now: Record, slot: int, forecast: Forecast) -> int:
    """Fill the forecast for one slot, and give its last turn."""
    water, turns = len(sea.cells), forecast.turns
    last_turn = turn_at(now, min(forecast.horizon_ticks, now.pool), len(turns) - 1) * (rules.target == ROAMING)
    for cell in range(water):
        forecast.kills[cell] = 0.0
        for direction in range(4):
            forecast.ghosts[cell, direction] = 0.0
        for total in range(3):
            turns[0, total, cell] = forecast.totals[slot, total, cell]
    joint, inflow = forecast.joints[slot], forecast.inflows[own_or_shared(forecast.inflows, slot)]
    for turn in range(last_turn):
        for cell in range(water):
            ticks = leg_ticks(sea, cell, now.cell)
            ends_on_turn = turn_at(now, ticks - 1, last_turn) == turn and turn_at(now, ticks, last_turn) > turn
            if ends_on_turn and probability_of(turns[turn], cell) > 0:
                _meet_before_turn(sea, cell, joint, turns[turn], forecast)
        advance(sea.cells, inflow, joint, turns[turn], forecast.spare_joints[turn % 2], turns[turn + 1])
        joint = forecast.spare_joints[turn % 2]
    for cell in range(water):
        ticks = leg_ticks(sea, cell, now.cell)
        forecast.kills[cell] += probability_of(turns[turn_at(now, ticks, last_turn)], cell)
        forecast.kills[cell] *= ticks <= now.pool
    return last_turn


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
