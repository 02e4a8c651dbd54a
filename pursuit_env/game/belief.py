"""The exact posterior over the target's cell and waypoint.

A belief is `joint[cell, waypoint]` and three `totals` for each cell. The probability of a moving target is
`joint[cell, waypoint] * totals[SCALE, cell]`, so a reading rescales a row without touching it, and a row that is
ruled out is never read. `totals[MOVING]` is that row's sum. The diagonal is zero, and kept in `totals[RESTING]`.
"""

import math

import numpy as np

from . import checks
from .arrays import Flags, Floats
from .jit import Array, Record, inline, int64, kernel, simd_kernel
from .leg import KILL, OUT_OF_FUEL, RUNNING, SUNK, pool_after
from .routes import MAX_TABLE_CELLS, next_cell
from .rules import ROAMING, Rules
from .sea import LAND, Atlas, Sea, own_or_shared, sea_of
from .sensors import NOTHING, likelihood
from .target import turns_within
from .tracker import UNKNOWN, Tracker

MAX_BELIEF_CELLS = MAX_TABLE_CELLS
SCALE, MOVING, RESTING = range(3)


@kernel
def _fill_inflow(sea: Sea, inflow: Array) -> None:
    """Bit d of [cell, waypoint]: a target on neighbour d, bound for that waypoint, passes through the cell next."""
    for waypoint in range(len(sea.cells)):
        for cell in range(len(sea.cells)):
            bits = 0
            for direction in range(4):
                neighbour = sea.cells[cell].neighbours[direction]
                if neighbour != LAND:
                    bits |= (next_cell(sea, neighbour, waypoint) == cell) << direction
            inflow[cell, waypoint] = bits if waypoint != cell else 0


@inline
def _source(cells: Array, joint: Array, totals: Array, cell: int, direction: int) -> tuple[Array, float, float]:
    """A neighbour's row, its scale, and the share of its resting target that sets out for each waypoint."""
    neighbour = cells[cell].neighbours[direction]
    if neighbour == LAND:
        return joint[cell], 0.0, 0.0
    return joint[neighbour], totals[SCALE, neighbour], totals[RESTING, neighbour] * (1 / len(cells))


@simd_kernel
def _advance_within(
    moves: Array,
    reach: float,
    cells: Array,
    inflow: Array,
    joint: Array,
    totals: Array,
    new_joint: Array,
    new_totals: Array,
) -> None:
    """A turn that drops whatever ends on a cell whose `moves` are beyond reach."""
    for cell in range(len(cells)):
        north, north_scale, north_share = _source(cells, joint, totals, cell, 0)
        east, east_scale, east_share = _source(cells, joint, totals, cell, 1)
        south, south_scale, south_share = _source(cells, joint, totals, cell, 2)
        west, west_scale, west_share = _source(cells, joint, totals, cell, 3)
        shares = north_share + east_share + south_share + west_share
        resting, moving = totals[RESTING, cell] * (1 / len(cells)), 0.0
        if moves[cell] <= reach and shares + north_scale + east_scale + south_scale + west_scale > 0:
            resting += shares + north[cell] * north_scale + east[cell] * east_scale
            resting += south[cell] * south_scale + west[cell] * west_scale
            row, bits = new_joint[cell], inflow[cell]
            for waypoint in range(len(cells)):
                from_north = north[waypoint] * north_scale + north_share
                from_east = east[waypoint] * east_scale + east_share
                from_south = south[waypoint] * south_scale + south_share
                from_west = west[waypoint] * west_scale + west_share
                flows = int64(bits[waypoint])
                probability = (from_north if flows & 1 else 0.0) + (from_east if flows & 2 else 0.0)
                probability += (from_south if flows & 4 else 0.0) + (from_west if flows & 8 else 0.0)
                row[waypoint] = probability
                moving += probability
        new_totals[SCALE, cell] = 1.0 if moving > 0 else 0.0
        new_totals[MOVING, cell], new_totals[RESTING, cell] = moving, resting


@inline
def advance(cells: Array, inflow: Array, joint: Array, totals: Array, new_joint: Array, new_totals: Array) -> None:
    """One turn of a roaming target, from one belief into another. Every entry of both joints must be finite."""
    _advance_within(totals[SCALE], np.inf, cells, inflow, joint, totals, new_joint, new_totals)


@inline
def _begin(rules: Record, attacker: int, hideout: int, joint: Array, totals: Array) -> None:
    water = len(joint)
    roams = rules.target == ROAMING
    for cell in range(water):
        probability = (cell != attacker) / (water - 1) if hideout == UNKNOWN else 1.0 * (cell == hideout)
        totals[SCALE, cell] = probability / water * roams
        totals[MOVING, cell] = totals[SCALE, cell] * (water - 1)
        totals[RESTING, cell] = probability / water if roams else probability
        row = joint[cell]
        for waypoint in range(water):
            row[waypoint] = 1.0
        row[cell] = 0.0


@inline
def _copy(source: Array, destination: Array) -> None:
    for index in range(len(source)):
        destination[index] = source[index]


@inline
def _explains(rules: Record, track: Record, outcome: int) -> bool:
    """Whether a run with this outcome leaves the pool and the reading that were seen."""
    pool = pool_after(track.before.pool, track.ticks, outcome, track.now.reading)
    return min(pool, rules.fuel) == track.now.pool and (outcome == RUNNING or track.now.reading == NOTHING)


@inline
def _count_moves(cells: Array, probabilities: Array, attacker: int, most: int, moves: Array, queue: Array) -> None:
    """The moves from each cell to the attacker or to any cell with a probability, where that is at most `most`."""
    queued = 0
    for cell in range(len(cells)):
        wanted = probabilities[cell] > 0 or cell == attacker
        moves[cell], queue[queued] = 0 if wanted else most + 1, cell
        queued += wanted
    head = 0
    while head < queued < len(cells):
        cell = int64(queue[head])
        head += 1
        for direction in range(4):
            neighbour = cells[cell].neighbours[direction]
            if neighbour != LAND and moves[neighbour] > moves[cell] + 1:
                moves[neighbour], queue[queued] = moves[cell] + 1, neighbour
                queued += 1


@kernel
def _observe_leg(
    rules: Record,
    sea: Sea,
    inflow: Array,
    track: Record,
    joint: Array,
    totals: Array,
    spare: Array,
    spare_totals: Array,
) -> bool:
    """Bayes' rule for one leg. Gives False, and leaves the belief alone, if the leg is impossible."""
    water, before, here, ticks = len(sea.cells), track.before, track.now.cell, track.ticks
    if ticks > before.pool:
        return False
    killed = _explains(rules, track, KILL)
    sunk = _explains(rules, track, SUNK) and rules.collisions and here != before.cell
    dry = _explains(rules, track, OUT_OF_FUEL) and ticks == before.pool
    read = _explains(rules, track, RUNNING) and ticks < before.pool

    # By the target's last cell: the probability of what was seen. By its waypoint: that of a meeting on arrival.
    seen, met = spare_totals[2, 0], spare_totals[2, 1]
    for cell in range(water):
        seen[cell] = 1.0 if dry else likelihood(rules, sea, here, cell, track.now.reading) * read
    seen[here] = killed or dry

    current, side, turns = joint, 0, turns_within(before.clock, before.alerted, ticks) * (rules.target == ROAMING)
    moves = spare_totals[2, 2]
    _count_moves(sea.cells, seen, here, turns, moves, spare_totals[1, 0])
    for total in range(3):
        _copy(totals[total], spare_totals[side, total])
    cell, taken = int64(before.cell), 0
    for tick in range(1, ticks + 1):
        sums = spare_totals[side]
        cell = next_cell(sea, cell, here)
        if tick < ticks:
            if rules.collisions:
                sums[RESTING, cell] = 0.0
        else:
            for waypoint in range(water):
                met[waypoint] = current[here, waypoint] * sums[SCALE, here] * killed
            met[here] = sums[RESTING, here] * (killed or sunk)
            if not dry:
                sums[SCALE, here] = sums[RESTING, here] = 0.0
        if taken < min(turns, turns_within(before.clock, before.alerted, tick)):
            taken += 1
            reach = 1.0 * (turns - taken)  # a target that is further off cannot give the reading in time
            _advance_within(moves, reach, sea.cells, inflow, current, sums, spare[1 - side], spare_totals[1 - side])
            current, side = spare[1 - side], 1 - side

    sums, evidence = spare_totals[side], 0.0
    for cell in range(water):
        sums[MOVING, cell] *= seen[cell] * (sums[SCALE, cell] > 0)
        sums[SCALE, cell] *= seen[cell]
        sums[RESTING, cell] *= seen[cell]
        evidence += sums[MOVING, cell] + sums[RESTING, cell] + met[cell]
    if not evidence > 0:
        return False

    for cell in range(water):
        if turns and sums[SCALE, cell] > 0:
            _copy(current[cell], joint[cell])
        for total in range(3):
            totals[total, cell] = sums[total, cell] / evidence
    if killed or sunk:
        totals[RESTING, here] += met[here] / evidence
        met[here] = 0.0
        for waypoint in range(water):
            joint[here, waypoint] = joint[here, waypoint] * totals[SCALE, here] + met[waypoint] / evidence
            totals[MOVING, here] += met[waypoint] / evidence
        totals[SCALE, here] = 1.0
    return True


@kernel
def _update(
    records: Array,
    atlas: Atlas,
    inflows: Array,
    tracks: Array,
    joints: Array,
    totals: Array,
    spare: Array,
    spare_totals: Array,
    impossible: Array,
) -> None:
    rules = records[0]
    for slot in range(len(tracks)):
        track, sea, inflow = tracks[slot], sea_of(atlas, slot), inflows[own_or_shared(inflows, slot)]
        if not track.active:
            continue
        if track.ticks == 0:
            if rules.map_seed_count and track.new_episode:
                _fill_inflow(sea, inflow)
            _begin(rules, track.now.cell, track.hideout, joints[slot], totals[slot])
        elif not _observe_leg(rules, sea, inflow, track, joints[slot], totals[slot], spare, spare_totals):
            impossible[slot] = True


@kernel
def _fill_shared_inflow(atlas: Atlas, inflows: Array) -> None:
    _fill_inflow(sea_of(atlas, 0), inflows[0])


@kernel
def _fill_grids(atlas: Atlas, totals: Array, grids: Array) -> None:
    for slot in range(len(totals)):
        for index, cell in enumerate(sea_of(atlas, slot).cells):
            grids[slot, cell.row, cell.col] = min(1.0, totals[slot, MOVING, index] + totals[slot, RESTING, index])


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no wide load straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + 8)
    return room[-room.ctypes.data % 64 // 8 :][:size].reshape(shape)


def belief_bytes(rules: Rules) -> int:
    """The memory of one belief, with its own routes where it has its own map."""
    return rules.water**2 * (13 if rules.generated else 8)


def check_belief_fits(rules: Rules, size: int = 1) -> None:
    if rules.target == "evasive":
        raise ValueError(
            "the exact belief is for a roaming or stationary target, not target='evasive', whose moves depend on "
            "what it has heard: filter with Model instead"
        )
    if rules.water > MAX_BELIEF_CELLS:
        raise ValueError(
            f"the exact belief takes maps of up to {MAX_BELIEF_CELLS:,} water cells, and this has {rules.water:,}"
        )
    checks.fits_in_memory(f"{size:,} exact beliefs over {rules.water:,} water cells", (size + 2) * belief_bytes(rules))


class Beliefs:
    """The beliefs of a tracker's games. The tracker needs `tables`, and each of its updates one of these."""

    def __init__(self, tracker: Tracker) -> None:
        rules, size, water = tracker.rules, tracker.size, tracker.rules.water
        check_belief_fits(rules, size)
        self.tracker = tracker
        self.joints, self.totals = aligned_zeros(size, water, water), np.zeros((size, 3, water))
        self.inflows = np.zeros((size if rules.generated else 1, water, water), np.uint8)
        self.spare, self.spare_totals = aligned_zeros(2, water, water), np.zeros((3, 3, water))
        if not rules.generated:
            _fill_shared_inflow(tracker.atlas, self.inflows)

    def update(self) -> Flags:
        """Take the tracker's last update. Gives True for each slot where that was impossible, and was ignored."""
        tracker = self.tracker
        impossible = np.zeros(tracker.size, np.bool_)
        _update(
            tracker.record, tracker.atlas, self.inflows, tracker.tracks, self.joints, self.totals,
            self.spare, self.spare_totals, impossible,
        )  # fmt: skip
        return impossible

    def probabilities(self) -> Floats:
        """[slot, cell]"""
        return self.totals[:, MOVING] + self.totals[:, RESTING]

    def grids(self) -> Floats:
        """[slot, row, col]"""
        grids = np.zeros((self.tracker.size, self.tracker.rules.rows, self.tracker.rules.cols))
        _fill_grids(self.tracker.atlas, self.totals, grids)
        return grids

    @staticmethod
    def joint_of(joint: Floats, totals: Floats) -> Floats:
        """One slot's arrays as plain probabilities, [cell, waypoint]."""
        probabilities = joint * totals[SCALE, :, None]
        np.fill_diagonal(probabilities, totals[RESTING])
        return probabilities
