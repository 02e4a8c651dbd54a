"""The compiled entry points that start and step a batch of games."""

from typing import Any

import numpy as np

from .actions import destination_of
from .islands import generate, map_seed_of
from .jit import Array, Record, inline, kernel, uint32
from .leg import KILL, RUNNING, UNPINNED, play_leg, seed_game, start_game
from .random_streams import derive, derive_each, stream_name
from .routes import has_table
from .rules import RULES
from .sea import Atlas, Sea, sea_of
from .view import write_view

# What a step does with a game that is over.
RESTART_NEXT_STEP, RESTART_SAME_STEP, REFUSE, SKIP = range(4)

SETUP = np.dtype(
    [
        ("rules", RULES),
        ("action_count", np.int64),
        ("max_legs", np.int64),
        ("when_over", np.int64),
        ("offsets", np.bool_),
        ("full_view", np.bool_),
    ],
    align=True,
)

# The rows of a step's flags. The three copies of TERMINATED are the masks of Gymnasium's three info keys.
TERMINATED, TRUNCATED, RESTARTED, WON, HAS_SCORE, HAS_OUTCOME, HAS_WON = range(7)
FLAG_ROWS = HAS_WON + 1

_NEXT_GAME = stream_name("next game")
_NO_PINS = (UNPINNED, UNPINNED, UNPINNED)


@inline
def _start(rules: Record, sea: Sea, game: Record, seed: Any, pins: tuple[int, int, int]) -> None:
    if rules.map_seed_count:
        generate(sea, map_seed_of(rules, seed))
    start_game(rules, sea, game, seed, pins)


@inline
def _start_next(rules: Record, sea: Sea, game: Record) -> None:
    _start(rules, sea, game, derive(game.seed, _NEXT_GAME), _NO_PINS)


def next_seeds(games: Array) -> Array:
    """The seeds of the games that follow these, however these are played."""
    return derive_each(games["seed"], _NEXT_GAME)


@inline
def _is_over(setup: Record, game: Record) -> bool:
    return (game.outcome != RUNNING) | (game.legs >= setup.max_legs)


@inline
def _act(setup: Record, sea: Sea, game: Record, action: int) -> int:
    return play_leg(setup.rules, sea, game, destination_of(sea, game.attacker.cell, action, setup.offsets))


@kernel
def start_games(setups: Array, atlas: Atlas, games: Array, slots: Array, seeds: Array, pins: Array) -> None:
    for index, slot in enumerate(slots):
        pinned = pins[index, 0], pins[index, 1], pins[index, 2]
        _start(setups[0].rules, sea_of(atlas, slot), games[slot], seeds[index], pinned)


@kernel
def start_on_own_map(setups: Array, atlas: Atlas, games: Array, seed: Any, pins: tuple[int, int, int]) -> None:
    """Start a batch of one without generating a map."""
    start_game(setups[0].rules, sea_of(atlas, 0), games[0], seed, pins)


@kernel
def reseed_game(games: Array, seed: Any) -> None:
    seed_game(games[0], seed)


@kernel
def write_views(setups: Array, atlas: Atlas, games: Array, views: Array) -> None:
    for slot in range(len(games)):
        write_view(setups[0].rules, sea_of(atlas, slot), games[slot], setups[0].full_view, views[slot])


START_NEXT = -1
REWARD_SHIFT = 2
OUTCOME_MASK = (1 << REWARD_SHIFT) - 1


@kernel
def step_one(setups: Array, atlas: Atlas, games: Array, action: int, view: Array) -> int:
    """Step a batch of one, or START_NEXT. The reward and the outcome share one integer, which is cheap to return."""
    setup, sea, game = setups[0], sea_of(atlas, 0), games[0]
    reward = 0
    if action == START_NEXT:
        _start_next(setup.rules, sea, game)
    else:
        reward = _act(setup, sea, game, action)
    write_view(setup.rules, sea, game, setup.full_view, view)
    return reward << REWARD_SHIFT | game.outcome


@kernel
def first_refused(setups: Array, games: Array, actions: Array) -> int:
    """The first slot that cannot take its action, or -1. An action that a step would ignore is not checked."""
    setup, doubts = setups[0], 0
    for slot in range(len(games)):  # no branches, so the usual case takes wide instructions
        doubts += (actions[slot] < 0) | (actions[slot] >= setup.action_count)
    if not doubts and setup.when_over != REFUSE:
        return -1
    for slot in range(len(games)):
        wrong = not 0 <= actions[slot] < setup.action_count
        if wrong and not _is_over(setup, games[slot]):
            return slot
        if setup.when_over == REFUSE and _is_over(setup, games[slot]):
            return slot
    return -1


@inline
def _step_slot(
    setup: Record, sea: Sea, game: Record, action: int, view: Array, final_view: Array
) -> tuple[int, int, int, bool, bool]:
    """Gives the reward, the outcome, the pool, and whether the game was truncated and restarted."""
    reward, outcome, truncated, restart = 0, RUNNING, False, False
    if _is_over(setup, game):
        restart = setup.when_over == RESTART_NEXT_STEP
    else:
        reward = _act(setup, sea, game, action)
        outcome, truncated = game.outcome, game.legs >= setup.max_legs
        if setup.when_over == RESTART_SAME_STEP and _is_over(setup, game):
            write_view(setup.rules, sea, game, setup.full_view, final_view)
            restart = True
    pool = game.pool
    if restart:
        _start_next(setup.rules, sea, game)
    write_view(setup.rules, sea, game, setup.full_view, view)
    return reward, outcome, pool, truncated, restart


@kernel
def step_games(
    setups: Array,
    atlas: Atlas,
    games: Array,
    actions: Array,
    views: Array,
    final_views: Array,
    rewards: Array,
    flags: Array,
    scores: Array,
    outcomes: Array,
    first: int,
    stop: int,
) -> int:
    """Step slots `first` to `stop` - 1, and count the games that end. Gives -1 and changes nothing on a refusal."""
    if first_refused(setups, games[first:stop], actions[first:stop]) >= 0:
        return -1
    setup, truncated, restarted = setups[0], flags[TRUNCATED], flags[RESTARTED]
    slots = range(uint32(first), uint32(stop))  # unsigned, so that numba tests no index for a minus sign
    shared = sea_of(atlas, 0)
    if has_table(shared):
        for slot in slots:
            rewards[slot], outcomes[slot], scores[slot], truncated[slot], restarted[slot] = _step_slot(
                setup, shared, games[slot], actions[slot], views[slot], final_views[slot]
            )
    else:
        for slot in slots:
            rewards[slot], outcomes[slot], scores[slot], truncated[slot], restarted[slot] = _step_slot(
                setup, sea_of(atlas, slot), games[slot], actions[slot], views[slot], final_views[slot]
            )
    endings = 0
    for slot in slots:
        endings += outcomes[slot] != RUNNING
        scores[slot] *= outcomes[slot] != RUNNING
        flags[WON, slot] = outcomes[slot] == KILL
    for row in (TERMINATED, HAS_SCORE, HAS_OUTCOME, HAS_WON):
        for slot in slots:
            flags[row, slot] = outcomes[slot] != RUNNING
    return endings
