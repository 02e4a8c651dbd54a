"""A fleet's start and its cycle. The target, the pool and the outcome stay in the single game's record."""

import numpy as np

from ..actions import destination_of
from ..compiling.jit import Array, Record, inline, kernel
from ..leg import KILL, KILL_BONUS, OUT_OF_FUEL, RUNNING, SUNK, SUNK_PENALTY, UNPINNED, can_sink, end_leg, take_reading
from ..random_streams import below, below_except, derive, stream_name
from ..routes import next_cell, route_length
from ..rules import STATIONARY
from ..sea import Atlas, Sea, sea_of
from ..sensors import NOTHING, READING_COST, reading_cost
from ..target import clock_after, take_turn, turns_within
from ..view import write_view

MEMBER = np.dtype(
    [
        ("cell", np.int32),
        ("reading", np.int32),
        ("moves", np.int32),  # to this cycle's destination
        ("afloat", np.bool_),
        ("stream", np.uint64),  # its sensors'
    ],
    align=True,
)
REFUSED = -1

_FLEET_STREAM = stream_name("fleet")


def sinking_cost(size: int) -> int:
    """One attacker's share of the penalty, rounded up."""
    return -(-SUNK_PENALTY // size)


@inline
def _write_views(rules: Record, sea: Sea, game: Record, members: Array, views: Array) -> None:
    """Each attacker's view in the single game, then whether it is afloat."""
    for index, member in enumerate(members):
        game.attacker.cell, game.attacker.reading = member.cell, member.reading
        write_view(rules, sea, game, False, views[index, :-1])
        views[index, -1] = member.afloat


@inline
def _is_occupied(members: Array, cell: int) -> bool:
    occupied = False
    for member in members:
        occupied |= member.cell == cell
    return occupied


@kernel
def muster(setups: Array, atlas: Atlas, games: Array, members: Array, pins: Array, views: Array) -> None:
    """Add a fleet to a single game that has just started, whose attacker becomes the first."""
    rules, sea, game = setups[0].rules, sea_of(atlas, 0), games[0]
    target, root = game.target, derive(game.seed, _FLEET_STREAM)
    for index, member in enumerate(members):
        member.stream = derive(root, index) if index else game.attacker.stream
        member.cell, member.reading, member.afloat = game.attacker.cell, NOTHING, True
        if pins[index] != UNPINNED:
            member.cell = pins[index]
        elif index and rules.random_start:
            member.cell = below_except(member, len(sea.cells), target.cell)
    while _is_occupied(members, target.cell):  # only pins can do that
        target.cell = below(target, len(sea.cells))
        if rules.target == STATIONARY:
            target.waypoint = target.cell
    _write_views(rules, sea, game, members, views)


@inline
def _plot_courses(sea: Sea, offsets: bool, members: Array, actions: Array, courses: Array) -> None:
    """Copy out each route, because a large map remembers only one route through a cell."""
    for index, member in enumerate(members):
        if member.afloat:
            cell, destination = member.cell, destination_of(sea, member.cell, actions[index], offsets)
            member.moves = route_length(sea, cell, destination)
            for move in range(min(member.moves, courses.shape[1])):
                cell = courses[index, move] = next_cell(sea, cell, destination)


@inline
def _catches(members: Array, tick: int, cell: int) -> bool:
    caught = False
    for member in members:
        caught |= member.afloat & (member.moves <= tick) & (member.cell == cell)
    return caught


@inline
def _run_blind(rules: Record, sea: Sea, game: Record, members: Array, courses: Array, loss: int) -> tuple[int, int]:
    """Tick until every attacker has arrived, or the game ends. Gives the outcome and the ticks."""
    target, tick = game.target, 0
    while True:
        tick += 1
        game.pool -= 1
        for index, member in enumerate(members):
            if member.afloat and tick <= member.moves:
                member.cell = courses[index, tick - 1]
        if _catches(members, tick, target.cell):
            return KILL, tick
        ambush = target.cell if can_sink(rules, target) else -1
        afloat, running = False, False
        for member in members:
            if member.afloat and member.cell == ambush:
                member.afloat = False
                game.pool -= loss
            afloat |= member.afloat
            running |= member.afloat & (tick < member.moves)
        if not afloat:
            return SUNK, tick
        moves = turns_within(target.clock, target.alerted, 1)
        target.clock = clock_after(target.clock, target.alerted, 1)
        if moves:
            take_turn(rules, sea, target)
            if _catches(members, tick, target.cell):
                return KILL, tick
        if game.pool <= 0:
            return OUT_OF_FUEL, tick
        if not running:
            return RUNNING, tick


@inline
def _listen(rules: Record, sea: Sea, game: Record, members: Array, ticks: int) -> None:
    """Every attacker takes a reading, and the fleet pays for the cheapest."""
    target, cost = game.target, READING_COST
    for member in members:
        if member.afloat:
            take_reading(rules, sea, member, target, ticks)
            cost, ticks = min(cost, reading_cost(member.reading)), 0
    game.pool -= cost


@kernel
def play_cycle(
    setups: Array, atlas: Atlas, games: Array, members: Array, courses: Array, loss: int, actions: Array, views: Array
) -> tuple[int, int]:
    """Gives the outcome and the pool; or REFUSED and the attacker whose action is out of range, and changes nothing."""
    setup, sea, game = setups[0], sea_of(atlas, 0), games[0]
    for index in range(len(members)):
        if not 0 <= actions[index] < setup.action_count:
            return REFUSED, index
    for member in members:
        member.reading = NOTHING
    _plot_courses(sea, setup.offsets, members, actions, courses)
    outcome, ticks = _run_blind(setup.rules, sea, game, members, courses, loss)
    if outcome == RUNNING:
        _listen(setup.rules, sea, game, members, ticks)
    end_leg(game, outcome, max(0, game.pool + KILL_BONUS * (outcome == KILL)))
    _write_views(setup.rules, sea, game, members, views)
    return game.outcome, game.pool
