"""The kernels of the batched model: many guesses at one game, on one map."""

from typing import Any

from .actions import destination_of
from .compiling.jit import Array, Record, inline, int64, kernel, uint32
from .leg import KILL_BONUS, RUNNING, UNPINNED, play_leg, seed_game, start_game
from .random_streams import derive
from .rules import STATIONARY
from .sea import LAND, Atlas, Sea, cell_at, sea_of
from .target import TURN_EVERY, clock_after, take_turn, turns_within
from .view import write_view

# The public fields of a batch: attacker, target and waypoint as [n, 2], then clock, alerted and pool as [n].
# They overrule the records that go with them, since a user may have changed them.
Fields = tuple[Array, Array, Array, Array, Array, Array]
FINE = -1


@inline
def _show(sea: Sea, game: Record, fields: Fields, index: int) -> None:
    attackers, targets, waypoints, clocks, alerts, pools = fields
    attacker, target = sea.cells[uint32(game.attacker.cell)], sea.cells[uint32(game.target.cell)]
    waypoint = sea.cells[uint32(game.target.waypoint)]
    attackers[index, 0], attackers[index, 1] = attacker.row, attacker.col
    targets[index, 0], targets[index, 1] = target.row, target.col
    waypoints[index, 0], waypoints[index, 1] = waypoint.row, waypoint.col
    clocks[index], alerts[index], pools[index] = game.target.clock, game.target.alerted, game.pool


@inline
def _take(rules: Record, sea: Sea, game: Record, fields: Fields, index: int) -> bool:
    """Put the fields in force, and say whether a game can be so."""
    attackers, targets, waypoints, clocks, alerts, pools = fields
    attacker = cell_at(sea, attackers[index, 0], attackers[index, 1])
    target = cell_at(sea, targets[index, 0], targets[index, 1])
    waypoint = cell_at(sea, waypoints[index, 0], waypoints[index, 1])
    clock, pool, running = clocks[index], pools[index], game.outcome == RUNNING
    game.attacker.cell, game.target.cell, game.target.waypoint = attacker, target, waypoint
    game.target.clock, game.target.alerted, game.pool = clock, alerts[index], pool
    return (
        (min(attacker, target, waypoint) != LAND)
        & ((rules.target != STATIONARY) | (target == waypoint))
        & (clock >= 0)
        & (clock < TURN_EVERY)
        & (pool >= running)
        & (pool <= rules.fuel + KILL_BONUS * (not running))
    )


@kernel
def start_states(
    records: Array, atlas: Atlas, seed: Any, attacker: int, targets: Array, games: Array, fields: Fields
) -> None:
    sea = sea_of(atlas, 0)
    for index in range(len(games)):
        start_game(records[0], sea, games[index], derive(seed, index), (attacker, targets[index], UNPINNED))
        _show(sea, games[index], fields, index)


@kernel
def step_states(
    records: Array,
    atlas: Atlas,
    seed: Any,
    old_games: Array,
    old_fields: Fields,
    actions: Array,
    action_count: int,
    offsets: bool,
    games: Array,
    fields: Fields,
    views: Array,
    rewards: Array,
    ended: Array,
) -> int:
    """Play a leg of each running game. Gives FINE, or the first index whose state or action is wrong."""
    rules, sea = records[0], sea_of(atlas, 0)
    for index in range(uint32(len(games))):
        games[index] = old_games[index]
        game, action, reward = games[index], actions[index], 0
        if not _take(rules, sea, game, old_fields, index):
            return int64(index)
        if game.outcome == RUNNING:
            if (action < 0) | (action >= action_count) | (game.attacker.cell == game.target.cell):
                return int64(index)
            seed_game(game, derive(seed, index))
            reward = play_leg(rules, sea, game, destination_of(sea, game.attacker.cell, action, offsets))
        _show(sea, game, fields, index)
        write_view(rules, sea, game, False, views[index])
        rewards[index], ended[index] = reward, game.outcome != RUNNING
    return FINE


@kernel
def move_targets(
    records: Array,
    atlas: Atlas,
    seed: Any,
    old_games: Array,
    old_fields: Fields,
    ticks: Array,
    games: Array,
    fields: Fields,
) -> int:
    """Let time pass for the target of each running game. Gives FINE, or the first index whose state is wrong."""
    rules, sea = records[0], sea_of(atlas, 0)
    for index in range(len(games)):
        games[index] = old_games[index]
        game, passing = games[index], ticks[index]
        if not _take(rules, sea, game, old_fields, index):
            return index
        if game.outcome == RUNNING:
            seed_game(game, derive(seed, index))
            target = game.target
            for _ in range(turns_within(target.clock, target.alerted, passing)):
                take_turn(rules, sea, target)
            target.clock = clock_after(target.clock, target.alerted, passing)
            target.mind.memory = max(0, target.mind.memory - passing)
        _show(sea, game, fields, index)
    return FINE
