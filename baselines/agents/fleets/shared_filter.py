"""A fleet that puts all its readings into one particle filter, and shares out the likely cells."""

from dataclasses import dataclass

import numpy as np

from pursuit_env.game import checks
from pursuit_env.game.arrays import Flags, Floats, Ints, Records
from pursuit_env.game.compiling.jit import Array, Record, inline, kernel
from pursuit_env.game.fleet.cycle import sinking_cost
from pursuit_env.game.fleet.game import AFLOAT
from pursuit_env.game.maps import MAX_SIDE
from pursuit_env.game.routes import cell_after
from pursuit_env.game.rules import Rules
from pursuit_env.game.sea import LAND, Atlas, Sea, manhattan, sea_of, square_of
from pursuit_env.game.sensors import READING_COST, alerts, reading_cost
from pursuit_env.game.target import clock_after, turns_within
from pursuit_env.game.view import COL, POOL, READING, ROW

from ..filters.agent import MAX_PARTICLES
from .base import Fleet, FleetState
from .evidence import weigh

_FLOOR = 0.01  # the share of the belief that is spread evenly, so that a lost target can be found again
_TURNING = 0.3  # a particle's probability of a new heading at each move
_CLAIMED = 0.3  # what is left of the belief within sonar range of a cell that an attacker has taken

CLOCK = np.dtype([("pool", np.int32), ("clock", np.int32), ("alerted", np.bool_)], align=True)


@kernel
def _count_turns(clocks: Array, pool: int, losses: int, readings: Array) -> int:
    """The target's turns in the last cycle. Its ticks are what the pool lost to neither readings nor sinkings."""
    known, cost, alerted = clocks[0], READING_COST, False
    for reading in readings:
        cost, alerted = min(cost, reading_cost(reading)), alerted | alerts(reading)
    ticks = max(0, known.pool - pool - cost - losses)
    turns = turns_within(known.clock, known.alerted, ticks)
    known.pool, known.clock = pool, clock_after(known.clock, known.alerted, ticks)
    known.alerted |= alerted
    return turns


@inline
def _claim(rules: Record, sea: Sea, taken: int, weights: Array) -> None:
    here = sea.cells[taken]
    for index, there in enumerate(sea.cells):
        if max(abs(there.row - here.row), abs(there.col - here.col)) <= rules.sonar_range:
            weights[index] *= _CLAIMED
    weights[taken] = 0


@kernel
def _share_out(records: Array, atlas: Atlas, cells: Array, stride: int, weights: Array, actions: Array) -> None:
    """Each attacker in turn takes the cell with the most belief for its cost, and goes up to `stride` moves to it."""
    sea = sea_of(atlas, 0)
    for index, cell in enumerate(cells):
        taken, most = cell, 0.0
        for other in range(len(weights)):
            cost = manhattan(sea, cell, other) + READING_COST
            if weights[other] > most * cost:
                taken, most = other, weights[other] / cost
        _claim(records[0], sea, taken, weights)
        actions[index] = square_of(sea, cell_after(sea, cell, taken, stride))


@dataclass
class _Cloud:
    cells: Ints
    headings: Ints
    clocks: Records  # one CLOCK
    afloat: Flags


class SharedFilter(Fleet):
    """`stride` is the most moves in a cycle, because everyone waits for the longest run."""

    def __init__(self, rules: Rules, names: list[str], *, particles: int | None = None, stride: int = 8) -> None:
        super().__init__(rules, names)
        particles = max(1000, 2 * rules.water) if particles is None else particles
        self._particles = checks.whole_number("particles", particles, 1, MAX_PARTICLES)
        self._stride = checks.whole_number("stride", stride, 1, 2 * MAX_SIDE)

    def begin(self, memory: FleetState, views: Ints) -> _Cloud:
        cells, headings = (memory.random.integers(count, size=self._particles) for count in (self.rules.water, 4))
        return _Cloud(cells, headings, np.array([(self.rules.fuel, 0, False)], CLOCK), views[:, AFLOAT] == 1)

    def _drift(self, memory: FleetState, turns: int) -> None:
        """Like the target, a particle mostly holds its course."""
        cloud, neighbours = memory.own, memory.cells["neighbours"]
        for _ in range(turns * (self.rules.target != "stationary")):
            blocked = neighbours[cloud.cells, cloud.headings] == LAND
            turning = blocked | (memory.random.random(self._particles) < _TURNING)
            cloud.headings[turning] = memory.random.integers(4, size=turning.sum())
            ahead = neighbours[cloud.cells, cloud.headings]
            cloud.cells = np.where(ahead == LAND, cloud.cells, ahead)

    def _belief(self, memory: FleetState, views: Ints, cells: Ints) -> Floats:
        """Take the last cycle, and give each cell's probability."""
        cloud, afloat, water = memory.own, views[:, AFLOAT] == 1, self.rules.water
        if views[0, POOL] == self.rules.fuel:
            return np.bincount(cloud.cells, minlength=water) / self._particles
        wrecks, readings, cloud.afloat = cells[cloud.afloat & ~afloat], views[afloat, READING], afloat
        if len(wrecks):  # a sinking gives the target away
            cloud.cells = memory.random.choice(wrecks, self._particles)
        self._drift(
            memory, _count_turns(cloud.clocks, views[0, POOL], len(wrecks) * sinking_cost(len(views)), readings)
        )
        weights = np.bincount(cloud.cells, minlength=water) / self._particles + _FLOOR / water
        weigh(self.record, memory.atlas, cells[afloat], readings, weights)
        weights = weights / total if (total := weights.sum()) > 0 else np.full(water, 1 / water)
        cloud.cells = np.repeat(np.arange(water), memory.random.multinomial(self._particles, weights))
        cloud.headings = memory.random.integers(4, size=self._particles)
        return weights

    def choose(self, memory: FleetState, views: Ints) -> Ints:
        cells = memory.cells_of(views)
        weights = self._belief(memory, views, cells)
        likeliest, afloat = memory.cells[weights.argmax()], np.flatnonzero(views[:, AFLOAT])
        distances = abs(views[afloat, ROW] - likeliest["row"]) + abs(views[afloat, COL] - likeliest["col"])
        order = afloat[distances.argsort(kind="stable")]
        actions, chosen = np.zeros(len(views), np.int64), np.zeros(len(order), np.int64)
        _share_out(self.record, memory.atlas, cells[order], self._stride, weights, chosen)
        actions[order] = chosen
        return actions
