"""What an attacker can work out from its observations: the map, its route, the clock, the alert and the reports."""

from typing import Any

import numpy as np

from .. import checks
from ..arrays import Flags, Ints
from ..campaign import HIDEOUT
from ..compiling.jit import Array, Record, inline, kernel
from ..leg import leg_ticks
from ..routes import MAX_TABLE_CELLS, fill_table, forget_routes, has_table
from ..rules import MAX_HUNTS, Rules
from ..sea import LAND, Atlas, Sea, cell_at, sea_of, survey
from ..sensors import NOTHING, alerts
from ..target import clock_after
from ..view import BOAT, COL, POOL, READING, REPORT_BOAT, REPORT_COL, REPORT_ROW, ROW, view_bounds

MOMENT = np.dtype(
    [("cell", np.int32), ("pool", np.int32), ("reading", np.int32), ("clock", np.int32), ("alerted", np.bool_)],
    align=True,
)
TRACK = np.dtype(
    [
        ("before", MOMENT),  # the start of the last leg
        ("now", MOMENT),
        ("ticks", np.int32),  # of the last leg; 0 in a hunt that has just begun
        ("active", np.bool_),  # False for a slot that the last update left out
        ("new_episode", np.bool_),  # a game or a campaign has just begun
        ("hideout", np.int32),  # the cell on which the reports say that this hunt's target started, or UNKNOWN
        ("lag", np.int32),  # whatever the recall. This and the next two are 0 in a single hunt
        ("hunt", np.int32),  # from 1
        ("boat", np.int32),
    ],
    align=True,
)
UNKNOWN = -1
_FINE, _OUT_OF_RANGE, _ON_LAND, _BAD_MAP, _BAD_REPORT, _SKIPPED = range(6)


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
def _campaign_fault(rules: Record, sea: Sea, track: Record, reports: Array, view: Array, fresh: bool) -> int:
    """For a view that has no other fault."""
    boat, reported, row, col = view[BOAT], view[REPORT_BOAT], view[REPORT_ROW], view[REPORT_COL]
    if not boat or (not reported and row + col):
        return _BAD_REPORT
    if not reported:
        return _FINE if fresh or boat == track.boat else _SKIPPED
    if rules.map_seed_count and fresh:
        on_land = view[len(view) - sea.nearest.size + row * sea.nearest.shape[1] + col] > 0
    else:
        on_land = cell_at(sea, row, col) == LAND
    if on_land or view[POOL] != rules.fuel or view[READING] != NOTHING:
        return _BAD_REPORT
    if not fresh and reported != track.boat:
        return _SKIPPED
    if boat == reported:
        return _BAD_REPORT if row == view[ROW] and col == view[COL] else _FINE
    known = reports[boat - 1]
    return _SKIPPED if not fresh and known.hunt and known.cell == sea.nearest[view[ROW], view[COL]] else _FINE


@inline
def _begin_hunt(sea: Sea, track: Record, reports: Array, view: Array, recall: int) -> None:
    """Note the report in the first view of a campaign's hunt, and look up this hunt's boat."""
    if track.new_episode:
        track.hunt = view[REPORT_BOAT] > 0
        for report in reports:
            report.hunt = 0
    if view[REPORT_BOAT]:
        report = reports[view[REPORT_BOAT] - 1]
        report.cell, report.hunt = sea.nearest[view[REPORT_ROW], view[REPORT_COL]], track.hunt
    track.hunt += 1
    track.boat, known = view[BOAT], reports[view[BOAT] - 1]
    track.lag = track.hunt - known.hunt if known.hunt else 0
    track.hideout = known.cell if 0 < track.lag <= recall else UNKNOWN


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
def _follow(sea: Sea, track: Record, view: Array, new_hunt: bool) -> None:
    before, now = track.before, track.now
    before.cell, before.pool, before.reading = now.cell, now.pool, now.reading
    before.clock, before.alerted = now.clock, now.alerted
    now.cell, now.pool, now.reading = sea.nearest[view[ROW], view[COL]], view[POOL], view[READING]
    if new_hunt:
        track.ticks, now.reading, now.clock, now.alerted = 0, NOTHING, 0, False
    else:
        track.ticks = leg_ticks(sea, before.cell, now.cell)
        now.clock = clock_after(before.clock, before.alerted, track.ticks)
        now.alerted |= alerts(now.reading)


@kernel
def _update(
    records: Array,
    atlas: Atlas,
    bounds: Array,
    tracks: Array,
    reports: Array,
    recall: int,
    views: Array,
    fresh: Array,
    active: Array,
    scratch: Array,
) -> tuple[int, int]:
    rules = records[0]
    generated = rules.map_seed_count > 0
    for slot in range(len(tracks)):
        if active[slot]:
            fault = _fault(sea_of(atlas, slot), generated, bounds, views[slot], fresh[slot], scratch)
            if rules.boats and not fault:
                fault = _campaign_fault(
                    rules, sea_of(atlas, slot), tracks[slot], reports[slot], views[slot], fresh[slot]
                )
            if fault:
                return fault, slot
    for slot in range(len(tracks)):
        track, view = tracks[slot], views[slot]
        track.active = active[slot]
        if active[slot]:
            sea, track.new_episode = sea_of(atlas, slot), fresh[slot]
            if generated and fresh[slot]:
                _read_map(sea, view, scratch)
            new_hunt = fresh[slot] or (rules.boats > 0 and view[REPORT_BOAT] > 0)
            _follow(sea, track, view, new_hunt)
            if rules.boats and new_hunt:
                _begin_hunt(sea, track, reports[slot], view, recall)
    return _FINE, 0


def track_bytes(rules: Rules) -> int:
    """The memory that each slot of a tracker adds, without `tables`."""
    return TRACK.itemsize + HIDEOUT.itemsize * (rules.boats or 0) + rules.sea_bytes()


class Tracker:
    """Follows a batch of games through their views. It is also the check on views that come from outside.

    With `tables`, each generated map gets a table of all its routes, for users that need many of them. With
    `recall`, a report gives no `hideout` at a lag above that.
    """

    def __init__(
        self, rules: Rules, size: int, *, full_view: bool = False, tables: bool = False, recall: int | None = None
    ) -> None:
        self.rules, self.size = rules, size
        self._recall = MAX_HUNTS if recall is None else min(checks.whole_number("recall", recall, 0), MAX_HUNTS)
        checks.fits_in_memory(f"following {size:,} games", size * track_bytes(rules))
        self.record = rules.record()
        self.atlas = rules.atlas(size)
        if tables and rules.generated and rules.water <= MAX_TABLE_CELLS:
            checks.fits_in_memory(f"the routes of {size:,} maps", 4 * size * rules.water**2)
            self.atlas = (*self.atlas[:2], np.zeros((size, rules.water, rules.water), np.uint32))
        self.tracks = np.zeros(size, TRACK)
        self.tracks["hideout"] = UNKNOWN
        self.reports = np.zeros((size, rules.boats or 0), HIDEOUT)  # the latest of each boat; its hunt is 0 before any
        self._started, self._everyone = np.zeros(size, np.bool_), np.ones(size, np.bool_)
        self._bounds = view_bounds(rules, full_view)
        self._scratch = np.empty((2, rules.rows * rules.cols), np.uint32)

    def update(self, views: Ints, fresh: Flags, active: Flags | None = None) -> None:
        """Take a view for each active slot, or none if one is wrong.

        A fresh one begins a game or a campaign, and so does a slot's first. One with a report begins a hunt.
        """
        active = self._everyone if active is None else active
        fresh = fresh | ~self._started
        fault, slot = _update(
            self.record, self.atlas, self._bounds, self.tracks, self.reports, self._recall,
            views, fresh, active, self._scratch,
        )  # fmt: skip
        if fault:
            problem = {
                _OUT_OF_RANGE: "is outside the observation space",
                _ON_LAND: "puts the attacker on land",
                _BAD_MAP: f"holds a map that does not have {self.rules.water} connected water cells",
                _BAD_REPORT: "has a boat or a report that no campaign gives",
                _SKIPPED: "does not follow from the campaign so far. Was a step or a reset left out?",
            }[fault]
            raise ValueError(f"observation {slot}, which begins {views[slot, :10].tolist()}, {problem}")
        self._started |= active


def checked_views(observation: Any, width: int, kind: str) -> tuple[Ints, bool]:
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


def checked_flags(name: str, flags: Any, size: int) -> Flags:
    """None, one flag for all, or a flag for each of a batch, as a new array."""
    array = np.asarray(False if flags is None else flags)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be booleans, not {array.dtype}")
    if array.shape not in ((), (1,), (size,)):
        raise ValueError(f"{name} must have shape ({size},), one for each observation, not {array.shape}")
    flags = np.empty(size, np.bool_)
    flags[:] = array
    return flags
