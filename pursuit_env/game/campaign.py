"""A campaign: many hunts in one episode. Each hunt is the ordinary game, and this is what lies between two."""

from typing import Any

import numpy as np

from .compiling.jit import Array, Record, inline, uint32
from .leg import UNPINNED, start_game
from .random_streams import derive, stream_name, word_below
from .sea import Sea
from .view import BOAT, REPORT_BOAT, REPORT_COL, REPORT_ROW

PROGRESS = np.dtype(
    [
        ("hunt", np.int32),  # from 1
        ("boat", np.int32),  # the one being hunted, from 1
        ("lag", np.int32),
        ("last_boat", np.int32),  # that of the hunt before; 0 in the first
        ("seed", np.uint64),  # the campaign's. The game's own seed is this hunt's
        ("legs", np.int64),
        ("total", np.int64),  # of the finished hunts' scores
    ]
)
HIDEOUT = np.dtype([("cell", np.int32), ("hunt", np.int32)])  # the hunt after which the boat moved there, or 0

# PROGRESS [slot] and HIDEOUT [slot, boat - 1]. Single hunts pass None, for which numba compiles none of this.
Campaigns = tuple[Array, Array] | None

_HUNTS, _HIDEOUTS, _BOAT = stream_name("hunts"), stream_name("hideouts"), stream_name("boat")


@inline
def _start_hunt(rules: Record, sea: Sea, game: Record, progress: Record, hideouts: Array) -> None:
    progress.hunt += 1
    seed = derive(derive(progress.seed, _HUNTS), progress.hunt)
    boat = word_below(derive(seed, _BOAT), len(hideouts))
    hideout = hideouts[uint32(boat)]
    progress.last_boat, progress.boat = progress.boat, boat + 1
    progress.lag = (progress.hunt - hideout.hunt) * (hideout.hunt > 0)
    start_game(rules, sea, game, seed, (UNPINNED, hideout.cell, UNPINNED))


@inline
def start_campaign(rules: Record, sea: Sea, game: Record, progress: Record, hideouts: Array, seed: Any) -> None:
    progress.seed, progress.hunt, progress.boat, progress.legs, progress.total = seed, 0, 0, 0, 0
    root = derive(seed, _HIDEOUTS)
    for boat, hideout in enumerate(hideouts):
        hideout.cell, hideout.hunt = word_below(derive(root, boat), len(sea.cells)), 0
    _start_hunt(rules, sea, game, progress, hideouts)


@inline
def end_hunt(rules: Record, sea: Sea, game: Record, progress: Record, hideouts: Array) -> None:
    """Move the boat and start the next hunt. After the last one the game stays ended, which ends the campaign."""
    progress.total += game.pool
    if progress.hunt < rules.hunts:
        hideout = hideouts[uint32(progress.boat - 1)]
        hideout.cell, hideout.hunt = word_below(derive(game.seed, _HIDEOUTS), len(sea.cells)), progress.hunt
        _start_hunt(rules, sea, game, progress, hideouts)


@inline
def write_report(sea: Sea, game: Record, progress: Record, hideouts: Array, view: Array) -> None:
    """A campaign's four entries of a view."""
    shown = (game.legs == 0) & (progress.last_boat > 0)
    hideout = sea.cells[uint32(hideouts[uint32(max(progress.last_boat - 1, 0))].cell)]
    view[BOAT], view[REPORT_BOAT] = progress.boat, progress.last_boat * shown
    view[REPORT_ROW], view[REPORT_COL] = hideout.row * shown, hideout.col * shown
