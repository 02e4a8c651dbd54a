"""Global particle swarm optimisation, with the attackers as the particles."""

from dataclasses import dataclass

import numpy as np

from pursuit_env.game import checks
from pursuit_env.game.arrays import Floats, Ints
from pursuit_env.game.fleet.game import AFLOAT
from pursuit_env.game.maps import MAX_SIDE
from pursuit_env.game.rules import Rules
from pursuit_env.game.view import COL, POOL, READING, ROW

from .base import Fleet, FleetState
from .evidence import weigh

SOCIAL = COGNITIVE = 1.4  # the paper's G1 and G2
_FIX_CYCLES = 3


@dataclass
class _Flight:
    places: Floats  # between the squares, so that a slow attacker still gets on
    velocities: Floats
    bests: Ints  # each attacker's best square so far
    searched: Ints  # [row, col]: how many readings were taken there
    fix: Floats | None = None  # where the last contacts put the target
    fix_cycles: int = 0  # for which it is still believed


class Swarm(Fleet):
    """`inertia` is the paper's w. `speed` caps a velocity's row and column, in squares a cycle."""

    def __init__(self, rules: Rules, names: list[str], *, inertia: float = 1.0, speed: float = 5.0) -> None:
        super().__init__(rules, names)
        self._inertia = checks.real_number("inertia", inertia, 0, 10)
        self._speed = checks.real_number("speed", speed, 1, MAX_SIDE)
        self._shape = np.array([rules.rows, rules.cols])

    def begin(self, memory: FleetState, views: Ints) -> _Flight:
        squares = views[:, [ROW, COL]]
        courses = memory.random.uniform(0, self._shape - 1, squares.shape) - squares  # each to a random point
        velocities = courses * self._speed / np.maximum(self._speed, abs(courses).max(1, keepdims=True))
        return _Flight(squares.astype(float), velocities, squares, np.zeros(self._shape, np.int64))

    def _take_readings(self, memory: FleetState, views: Ints) -> None:
        flight, cells = memory.own, memory.cells
        np.add.at(flight.searched, (views[:, ROW], views[:, COL]), 1)
        flight.fix_cycles -= 1
        if views[:, READING].any():
            weights = np.ones(self.rules.water)
            weigh(self.record, memory.atlas, memory.cells_of(views), views[:, READING].copy(), weights)
            if (total := weights.sum()) > 0:
                flight.fix = np.array([weights @ cells["row"], weights @ cells["col"]]) / total
                flight.fix_cycles = _FIX_CYCLES

    def _fitness(self, flight: _Flight, squares: Ints) -> Floats:
        """Near the fix is good. With no fix, water that few readings have covered is."""
        if flight.fix is not None and flight.fix_cycles > 0:
            return -abs(squares - flight.fix).sum(1)
        sums = np.zeros(self._shape + 1, np.int64)
        sums[1:, 1:] = flight.searched.cumsum(0).cumsum(1)
        reach = min(self.rules.sonar_range, MAX_SIDE)
        (top, left), (bottom, right) = np.maximum(squares - reach, 0).T, np.minimum(squares + reach + 1, self._shape).T
        return sums[top, right] + sums[bottom, left] - sums[top, left] - sums[bottom, right]

    def choose(self, memory: FleetState, views: Ints) -> Ints:
        flight, squares, afloat = memory.own, views[:, [ROW, COL]], views[:, AFLOAT] == 1
        if views[0, POOL] < self.rules.fuel:
            self._take_readings(memory, views[afloat])
        blocked = np.rint(flight.places) != squares  # by land or the map's edge, off which it bounces
        flight.places[blocked], flight.velocities[blocked] = squares[blocked], -flight.velocities[blocked]
        # The fitness moves with the target, so the remembered squares are judged again.
        now, remembered = self._fitness(flight, np.vstack([squares, flight.bests])).reshape(2, -1)
        flight.bests = np.where((now > remembered)[:, None], squares, flight.bests)
        best = flight.bests[np.where(afloat, np.maximum(now, remembered), -np.inf).argmax()]
        social, cognitive = memory.random.random((2, *squares.shape))
        pull = SOCIAL * social * (best - flight.places) + COGNITIVE * cognitive * (flight.bests - flight.places)
        flight.velocities = (self._inertia * flight.velocities + pull).clip(-self._speed, self._speed)
        flight.places += flight.velocities
        rows, cols = np.rint(flight.places).astype(np.int64).clip(0, self._shape - 1).T
        return rows * self.rules.cols + cols
