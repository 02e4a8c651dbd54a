"""Rate legs by their expected final score: a kill, a sinking, or a reading and the worth of the belief after it."""

from typing import NamedTuple

import numpy as np

from pursuit_env.game.belief import RESTING
from pursuit_env.game.jit import Array, Record, inline, int64, kernel
from pursuit_env.game.leg import KILL, RUNNING, SUNK, leg_ticks, pool_after
from pursuit_env.game.routes import next_cell, route_length
from pursuit_env.game.sea import LAND, Atlas, Sea, cell_at, sea_of
from pursuit_env.game.sensors import (
    NOTHING,
    READINGS,
    SONAR,
    VISUAL,
    alerts,
    contact_probabilities,
    reading_probability,
)
from pursuit_env.game.target import clock_after

from .forecast import Forecast, foresee, probability_of, turn_at
from .value_network import (
    FEATURES,
    MASS,
    MAX_STAKE,
    NEGLIGIBLE,
    SUMS,
    UNITS,
    ValueNetwork,
    add_cell,
    describe_belief,
    describe_rules,
    expected_score,
)

UNRATED = -1.0
MAX_LEG = 20
_SHOTS, _CLIMBS = 4, 6
_SUNK_SHARE = 0.75


class Scratch(NamedTuple):
    likely: Array  # [turn]: the cells that are not negligible, and last their number
    sums: Array  # [reading]: the sums of the belief after it
    features: Array
    units: Array
    explored: Array  # [cell]: whether the cells around it are rated


def new_scratch(forecast: Forecast) -> Scratch:
    turns, _, water = forecast.turns.shape
    return Scratch(
        np.zeros((turns, water + 1), np.uint32),
        np.zeros((READINGS, SUMS)),
        np.zeros(FEATURES, np.float32),
        np.zeros((2, UNITS), np.float32),
        np.zeros(water, np.bool_),
    )


@inline
def _list_likely(totals: Array, likely: Array) -> None:
    count = 0
    for cell in range(len(likely) - 1):
        likely[count] = cell
        count += probability_of(totals, cell) > NEGLIGIBLE
    likely[-1] = count


@inline
def _split_by_reading(
    rules: Record, sea: Sea, goal: int, totals: Array, likely: Array, ghosts: Array, sums: Array
) -> None:
    """Sum up the belief that each reading at `goal` would leave."""
    for reading in range(READINGS):
        for index in range(SUMS):
            sums[reading, index] = 0.0
    here = sea.cells[goal]
    for index in range(likely[-1]):
        cell = likely[index]
        probability, distance = probability_of(totals, cell), route_length(sea, cell, goal)
        bearing, visual, sonar = contact_probabilities(rules, sea, goal, cell)
        if distance <= 1:
            probability -= ghosts[bearing]
            if distance == 0 or probability <= NEGLIGIBLE:
                continue
        down, right = sea.cells[cell].row - here.row, sea.cells[cell].col - here.col
        silent = reading_probability(rules, NOTHING, bearing, visual, sonar)
        add_cell(sums[NOTHING], probability * silent, distance, down, right)
        if visual > 0:
            add_cell(sums[VISUAL + bearing], probability * visual, distance, down, right)
        if rules.false_contact > 0:
            for reading in range(SONAR, READINGS):
                heard = reading_probability(rules, reading, bearing, visual, sonar)
                add_cell(sums[reading], probability * heard, distance, down, right)
        elif sonar > 0:
            add_cell(sums[SONAR + bearing], probability * sonar, distance, down, right)


@inline
def _sinking_probability(sea: Sea, now: Record, goal: int, ticks: int, forecast: Forecast, last_turn: int) -> float:
    cell, probability = int64(now.cell), 0.0
    for tick in range(1, ticks):
        cell = next_cell(sea, cell, goal)
        probability += forecast.turns[turn_at(now, tick - 1, last_turn), RESTING, cell]
    return probability


@kernel
def _rate_leg(
    rules: Record, sea: Sea, now: Record, goal: int, forecast: Forecast, last_turn: int, network: ValueNetwork,
    scratch: Scratch,
) -> float:  # fmt: skip
    """The expected final score. Being sunk always counts as worse than hunting on, however much fuel it saves."""
    ticks, stake, sums = leg_ticks(sea, now.cell, goal), min(now.pool, MAX_STAKE), scratch.sums
    if ticks > stake:
        return 0.0
    turn, clock = turn_at(now, ticks, last_turn), clock_after(now.clock, now.alerted, ticks)
    _split_by_reading(rules, sea, goal, forecast.turns[turn], scratch.likely[turn], forecast.ghosts[goal], sums)
    mass, score = 1e-12, 0.0
    for reading in range(READINGS):
        pool = pool_after(stake, ticks, RUNNING, reading)
        mass += sums[reading, MASS]
        if sums[reading, MASS] > NEGLIGIBLE and pool > 0:
            describe_belief(rules, sums[reading], pool, clock, now.alerted or alerts(reading), scratch.features)
            score += sums[reading, MASS] * expected_score(network, scratch.features, pool, scratch.units)
    kill = forecast.kills[goal]
    sunk = _sinking_probability(sea, now, goal, ticks, forecast, last_turn) if rules.collisions else 0.0
    won, hunting = pool_after(stake, ticks, KILL, NOTHING), score / mass
    lost = min(pool_after(stake, ticks, SUNK, NOTHING), _SUNK_SHARE * hunting)
    return kill * won + sunk * lost + max(0.0, 1.0 - kill - sunk) * hunting


@inline
def _is_on_lattice(sea: Sea, start: int, cell: int) -> bool:
    """The first legs to rate: all short ones, and longer ones ever more thinly."""
    ticks = leg_ticks(sea, cell, start)
    mask = 0 if ticks <= 1 else 1 if ticks <= 6 else 3
    down, right = sea.cells[cell].row - sea.cells[start].row, sea.cells[cell].col - sea.cells[start].col
    return ticks <= MAX_LEG and (down | right) & mask == 0


@inline
def _best_unrated_shot(sea: Sea, start: int, kills: Array, ratings: Array) -> int:
    best, top = LAND, 0.0
    for cell in range(len(kills)):
        shot = kills[cell] / (leg_ticks(sea, cell, start) + 4)
        if shot > top and ratings[cell] == UNRATED:
            best, top = cell, shot
    return best


@inline
def _best_unexplored(ratings: Array, explored: Array) -> int:
    best, top = LAND, UNRATED
    for cell in range(len(ratings)):
        if ratings[cell] > top and not explored[cell]:
            best, top = cell, ratings[cell]
    return best


@kernel
def rate_legs(
    records: Array, atlas: Atlas, tracks: Array, forecast: Forecast, network: ValueNetwork, scratch: Scratch,
    all_ratings: Array,
) -> None:  # fmt: skip
    """Rate a lattice of destinations, then the best shots at a kill, then the cells around the best so far."""
    rules = records[0]
    describe_rules(rules, scratch.features)
    for slot in range(len(tracks)):
        if not tracks[slot].active:
            continue
        sea, now, ratings = sea_of(atlas, slot), tracks[slot].now, all_ratings[slot]
        last_turn = foresee(rules, sea, now, slot, forecast)
        for turn in range(last_turn + 1):
            _list_likely(forecast.turns[turn], scratch.likely[turn])
        for cell in range(len(ratings)):
            ratings[cell], scratch.explored[cell] = UNRATED, False
            if _is_on_lattice(sea, now.cell, cell):
                ratings[cell] = _rate_leg(rules, sea, now, cell, forecast, last_turn, network, scratch)
        for _ in range(_SHOTS):
            cell = _best_unrated_shot(sea, now.cell, forecast.kills, ratings)
            if cell != LAND:
                ratings[cell] = _rate_leg(rules, sea, now, cell, forecast, last_turn, network, scratch)
        for _ in range(_CLIMBS):
            centre = _best_unexplored(ratings, scratch.explored)
            if centre == LAND:
                break
            scratch.explored[centre] = True
            for shift in range(9):
                cell = int64(
                    cell_at(sea, sea.cells[centre].row + shift // 3 - 1, sea.cells[centre].col + shift % 3 - 1)
                )
                if cell != LAND and ratings[cell] == UNRATED:
                    ratings[cell] = _rate_leg(rules, sea, now, cell, forecast, last_turn, network, scratch)
