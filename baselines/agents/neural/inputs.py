"""What a trained network sees. Training and play share this, so they cannot drift apart."""

import math

import numpy as np

from pursuit_env.game.actions import REACH, WINDOW
from pursuit_env.game.belief import MOVING, RESTING, Beliefs
from pursuit_env.game.features import write_features, write_timing
from pursuit_env.game.jit import Array, int64, kernel
from pursuit_env.game.rules import Rules
from pursuit_env.game.sea import LAND, Atlas, cell_at, sea_of
from pursuit_env.game.sensors import READINGS
from pursuit_env.game.tracker import Tracker
from pursuit_env.game.view import SENSOR_WIDTH

MEMORYLESS, RECURRENT, BELIEF = KINDS = ("ppo", "ppo-lstm", "ppo-belief")

_BLOCK, _BLOCKS = 3, 7  # the coarse view has 7×7 blocks of 3×3 squares; the outer ones reach to the map's edge
_BELIEF_GAIN = 3.0  # roots of probabilities have length 1, and would be drowned by the one-hot inputs


@kernel
def _write_position(atlas: Atlas, tracks: Array, column: int, out: Array) -> None:
    """The row and column as numbers too, so that what is learnt in one place carries over to the next."""
    for slot in range(len(tracks)):
        if tracks[slot].active:
            sea = sea_of(atlas, slot)
            here, (rows, cols) = sea.cells[tracks[slot].now.cell], sea.nearest.shape
            out[slot, column], out[slot, column + 1] = 2 * here.row / rows - 1, 2 * here.col / cols - 1


@kernel
def _write_last_move(atlas: Atlas, tracks: Array, column: int, out: Array) -> None:
    for slot in range(len(tracks)):
        if tracks[slot].active and tracks[slot].ticks:
            cells = sea_of(atlas, slot).cells
            here, before = cells[tracks[slot].now.cell], cells[tracks[slot].before.cell]
            out[slot, column] = 2 * (int64(here.row) - int64(before.row)) / REACH
            out[slot, column + 1] = 2 * (int64(here.col) - int64(before.col)) / REACH


@kernel
def _write_land(atlas: Atlas, tracks: Array, column: int, out: Array) -> None:
    for slot in range(len(tracks)):
        if tracks[slot].active:
            sea = sea_of(atlas, slot)
            here, (rows, cols) = sea.cells[tracks[slot].now.cell], sea.nearest.shape
            for index in range(WINDOW * WINDOW):
                row, col = here.row + index // WINDOW - REACH, here.col + index % WINDOW - REACH
                water = 0 <= row < rows and 0 <= col < cols and cell_at(sea, row, col) != LAND
                out[slot, column + index] = 0.0 if water else 0.5


@kernel
def _write_belief(atlas: Atlas, tracks: Array, totals: Array, column: int, out: Array) -> None:
    middle = _BLOCK * _BLOCKS // 2
    for slot in range(len(tracks)):
        if not tracks[slot].active:
            continue
        cells, fine, coarse = sea_of(atlas, slot).cells, out[slot, column:], out[slot, column + WINDOW * WINDOW :]
        here = cells[tracks[slot].now.cell]
        for index in range(len(cells)):
            probability = totals[slot, MOVING, index] + totals[slot, RESTING, index]
            down, across = int64(cells[index].row) - int64(here.row), int64(cells[index].col) - int64(here.col)
            if max(abs(down), abs(across)) <= REACH:
                fine[(down + REACH) * WINDOW + across + REACH] = probability
            row, col = min(max(down + middle, 0), 2 * middle), min(max(across + middle, 0), 2 * middle)
            coarse[row // _BLOCK * _BLOCKS + col // _BLOCK] += probability
        for index in range(WINDOW * WINDOW + _BLOCKS * _BLOCKS):
            fine[index] = _BELIEF_GAIN * math.sqrt(max(fine[index], 0.0))


def _widths(kind: str, rules: Rules) -> dict[str, int]:
    widths = {"features": rules.rows + rules.cols + READINGS + 1, "position": 2}
    if rules.generated:
        widths["land"] = WINDOW * WINDOW
    if kind == RECURRENT:
        widths["last move"] = 2
    if kind == BELIEF:
        widths |= {"timing": 2, "belief": WINDOW * WINDOW + _BLOCKS * _BLOCKS}
    return widths


def input_width(kind: str, rules: Rules) -> int:
    return sum(_widths(kind, rules).values())


class Inputs:
    """The inputs for a tracker's games. For a belief, the tracker needs `tables`, and each update one `encode`."""

    def __init__(self, kind: str, tracker: Tracker) -> None:
        widths = _widths(kind, tracker.rules)
        self._tracker, self._width = tracker, sum(widths.values())
        self._columns = dict(zip(widths, np.cumsum([0, *widths.values()]).tolist(), strict=False))
        self._beliefs = Beliefs(tracker) if kind == BELIEF else None

    def encode(self, views: Array) -> Array:
        rules, atlas, tracks, columns = self._tracker.rules, self._tracker.atlas, self._tracker.tracks, self._columns
        out = np.zeros((len(views), self._width), np.float32)
        sensors = np.where(tracks["active"][:, None], views[:, :SENSOR_WIDTH], 0)  # only those have been checked
        write_features(rules.rows, rules.cols, rules.fuel, sensors, out)
        _write_position(atlas, tracks, columns["position"], out)
        if "land" in columns:
            _write_land(atlas, tracks, columns["land"], out)
        if "last move" in columns:
            _write_last_move(atlas, tracks, columns["last move"], out)
        if self._beliefs is not None:
            self._beliefs.update()
            write_timing(tracks, columns["timing"], out)
            _write_belief(atlas, tracks, self._beliefs.totals, columns["belief"], out)
        return out
