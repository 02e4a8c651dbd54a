"""What an attacker can work out from its own observations: the map, its route, the clock and the alert."""

from typing import Any

import numpy as np

from . import checks
from .jit import Array, Record, inline, kernel
from .leg import leg_ticks
from .routes import MAX_TABLE_CELLS, fill_table, forget_routes, has_table
from .rules import Rules
from .sea import LAND, Atlas, Sea, cell_at, sea_of, survey
from .sensors import NOTHING, alerts
from .target import clock_after
from .view import COL, POOL, READING, ROW, view_bounds

MOMENT = np.dtype(
    [("cell", np.int32), ("pool", np.int32), ("reading", np.int32), ("clock", np.int32), ("alerted", np.bool_)],
    align=True,
)
TRACK = np.dtype(
    [
        ("before", MOMENT),  # the start of the last leg
        ("now", MOMENT),
        ("ticks", np.int32),  # of the last leg; 0 in a game that has just begun
        ("active", np.bool_),  # False for a slot that the last update left out
    ],
    align=True,
)
_FINE, _OUT_OF_RANGE, _ON_LAND, _BAD_MAP = range(4)


@inline
def _is_playable(land: Array, rows: int, cols: int, water: int, queue: Array, seen: Array) -> bool:
    """Whether a map has just this much water, all connected."""
    count = 0
    for square in range(len(land)):
        seen[square] = land[square]
        if not land[square]:
            count += 1
            queue[0] = square
    if count != water:
        return False
    seen[queue[0]], head, queued = 1, 0, 1
    while head < queued:
        row, col = queue[head] // cols, queue[head] % cols
        head += 1
        for near_row, near_col in ((row - 1, col), (row, col + 1), (row + 1, col), (row, col - 1)):
            if 0 <= near_row < rows and 0 <= near_col < cols and not seen[near_row * cols + near_col]:
                seen[near_row * cols + near_col], queue[queued] = 1, near_row * cols + near_col
                queued += 1
    return queued == water


@inline
def _fault(sea: Sea, generated: bool, bounds: Array, view: Array, fresh: bool, scratch: Array) -> int:
    for index in range(len(bounds)):
        if not 0 <= view[index] < bounds[index]:
            return _OUT_OF_RANGE
    rows, cols = sea.nearest.shape
    if generated and fresh:
        land = view[len(view) - rows * cols :]
        if not _is_playable(land, rows, cols, len(sea.cells), scratch[0], scratch[1]):
            return _BAD_MAP
        return _ON_LAND if land[view[ROW] * cols + view[COL]] else _FINE
    return _ON_LAND if cell_at(sea, view[ROW], view[COL]) == LAND else _FINE


@inline
def _read_map(sea: Sea, view: Array, scratch: Array) -> None:
    rows, cols = sea.nearest.shape
    land = view[len(view) - rows * cols :]
    for row in range(rows):
        for col in range(cols):
            sea.nearest[row, col] = land[row * cols + col]
    survey(sea.cells, sea.nearest)
    if has_table(sea):
        fill_table(sea.cells, sea.nearest, sea.routes, scratch)
    else:
        forget_routes(sea)


@inline
def _follow(sea: Sea, track: Record, view: Array, fresh: bool) -> None:
    before, now = track.before, track.now
    before.cell, before.pool, before.reading = now.cell, now.pool, now.reading
    before.clock, before.alerted = now.clock, now.alerted
    now.cell, now.pool, now.reading = sea.nearest[view[ROW], view[COL]], view[POOL], view[READING]
    if fresh:
        track.ticks, now.reading, now.clock, now.alerted = 0, NOTHING, 0, False
    else:
        track.ticks = leg_ticks(sea, before.cell, now.cell)
        now.clock = clock_after(before.clock, before.alerted, track.ticks)
        now.alerted |= alerts(now.reading)


@kernel
def _update(
    atlas: Atlas,
    generated: bool,
    bounds: Array,
    tracks: Array,
    views: Array,
    fresh: Array,
    active: Array,
    scratch: Array,
) -> tuple[int, int]:
    for slot in range(len(tracks)):
        if active[slot]:
            fault = _fault(sea_of(atlas, slot), generated, bounds, views[slot], fresh[slot], scratch)
            if fault:
                return fault, slot
    for slot in range(len(tracks)):
        tracks[slot].active = active[slot]
        if active[slot]:
            if generated and fresh[slot]:
                _read_map(sea_of(atlas, slot), views[slot], scratch)
            _follow(sea_of(atlas, slot), tracks[slot], views[slot], fresh[slot])
    return _FINE, 0


class Tracker:
    """Follows a batch of games through their views. It is also the check on views that come from outside.

    With `tables`, each generated map gets a table of all its routes, for users that need many of them.
    """

    def __init__(self, rules: Rules, size: int, *, full_view: bool = False, tables: bool = False) -> None:
        self.rules, self.size = rules, size
        self.record = rules.record()
        self.atlas = rules.atlas(size)
        if tables and rules.generated and rules.water <= MAX_TABLE_CELLS:
            checks.fits_in_memory(f"the routes of {size:,} maps", 4 * size * rules.water**2)
            self.atlas = (*self.atlas[:2], np.zeros((size, rules.water, rules.water), np.uint32))
        self.tracks = np.zeros(size, TRACK)
        self._started, self._everyone = np.zeros(size, np.bool_), np.ones(size, np.bool_)
        self._bounds = view_bounds(rules, full_view)
        self._scratch = np.empty((2, rules.rows * rules.cols), np.uint32)

    def update(self, views: Array, fresh: Array, active: Array | None = None) -> None:
        """Take a view for each active slot. A fresh one begins a game, and so does a slot's first."""
        active = self._everyone if active is None else active
        fresh = fresh | ~self._started
        fault, slot = _update(
            self.atlas, self.rules.generated, self._bounds, self.tracks, views, fresh, active, self._scratch
        )
        if fault:
            problem = {
                _OUT_OF_RANGE: "is outside the observation space",
                _ON_LAND: "puts the attacker on land",
                _BAD_MAP: f"holds a map that does not have {self.rules.water} connected water cells",
            }[fault]
            raise ValueError(f"observation {slot}, which begins {views[slot, :10].tolist()}, {problem}")
        self._started |= active


def checked_views(observation: Any, width: int, kind: str) -> tuple[Array, bool]:
    """One observation or a batch, as a new int64 batch, and whether it was just one."""
    array = np.asarray(observation)
    if array.ndim not in (1, 2) or array.shape[-1] != width or not array.size:
        raise ValueError(
            f"expected observation={kind!r}, of shape ({width},) or (n, {width}), but got shape {array.shape}"
        )
    if array.dtype.kind not in "iu" and not (
        array.dtype.kind == "f" and np.all(np.isfinite(array) & (array == np.floor(array)))
    ):
        raise TypeError(
            f"expected observation={kind!r}, which is whole numbers, but got {array.dtype} values that are not"
        )
    return np.array(array, np.int64, order="C", ndmin=2), array.ndim == 1


def checked_flags(name: str, flags: Any, size: int) -> Array:
    """None, one flag for all, or a flag for each of a batch, as a new array."""
    array = np.asarray(False if flags is None else flags)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be booleans, not {array.dtype}")
    if array.shape not in ((), (1,), (size,)):
        raise ValueError(f"{name} must have shape ({size},), one for each observation, not {array.shape}")
    flags = np.empty(size, np.bool_)
    flags[:] = array
    return flags
