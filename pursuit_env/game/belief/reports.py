"""What a boat's reports say of its hideout: the posterior from which every filter and planner starts a hunt.

A rough report falls on square s with probability `exp(-sharpness * |s - h|²) / spread(h)` if the hideout is h, where
the *spread* is that numerator's sum over the water. So any number of reports come down to their count and their sum.
"""

import math

import numpy as np

from ..compiling.jit import Array, Record, inline, int64, kernel, subroutine
from ..sea import Atlas, Sea, own_or_shared, sea_of

# The reports on one hideout. Without blur there is at most one, so the sums are the hideout's own row and column.
REPORTS = np.dtype(
    [
        ("count", np.int32),
        ("row_sum", np.int32),
        ("col_sum", np.int32),
        ("first_hunt", np.int32),  # the one after which the oldest came
    ]
)


@inline
def add_report(reports: Record, row: int, col: int, hunt: int) -> None:
    if not reports.count:
        reports.row_sum, reports.col_sum, reports.first_hunt = 0, 0, hunt
    reports.count += 1
    reports.row_sum += row
    reports.col_sum += col


@kernel
def fill_log_spreads(records: Array, atlas: Atlas, slots: Array, along_rows: Array, log_spreads: Array) -> None:
    """For each cell of these slots' maps. The sum is taken along each row, into `along_rows[row, col]`, then down."""
    falloff, (rows, cols) = records[0].falloff, along_rows.shape
    for slot in slots:
        cells = sea_of(atlas, slot).cells
        for row in range(rows):
            for col in range(cols):
                along_rows[row, col] = 0.0
        for cell in cells:
            for col in range(cols):
                along_rows[cell.row, col] += falloff[abs(col - cell.col)]
        for index, cell in enumerate(cells):
            spread = 0.0
            for row in range(rows):
                spread += along_rows[row, cell.col] * falloff[abs(row - cell.row)]
            log_spreads[slot, index] = math.log(spread)


@inline
def _squared_distances(cell: Record, reports: Record) -> int:
    """Their sum from the cell to each report, less a constant. It is an integer, so no rounding builds up."""
    row, col = int64(cell.row), int64(cell.col)
    return reports.count * (row * row + col * col) - 2 * (row * reports.row_sum + col * reports.col_sum)


@subroutine
def write_start(
    rules: Record, sea: Sea, attacker: int, reports: Record, log_spreads: Array, slot: int, out: Array
) -> None:
    """The probability that a hunt's target started on each cell. It never starts on the attacker's."""
    water = len(sea.cells)
    if not reports.count:
        for cell in range(water):
            out[cell] = (cell != attacker) / (water - 1)
        return
    nearest = sea.nearest[reports.row_sum // reports.count, reports.col_sum // reports.count]
    if not rules.blurred:
        for cell in range(water):
            out[cell] = cell == nearest
        return
    log_spread = log_spreads[own_or_shared(log_spreads, slot)]
    least, top, total = _squared_distances(sea.cells[nearest], reports), -np.inf, 0.0
    for cell in range(water):
        excess = _squared_distances(sea.cells[cell], reports) - least
        out[cell] = -np.inf if cell == attacker else -rules.sharpness * excess - reports.count * log_spread[cell]
        top = max(top, out[cell])
    for cell in range(water):
        out[cell] = math.exp(out[cell] - top)
        total += out[cell]
    for cell in range(water):
        out[cell] /= total


@kernel
def fill_starts(
    records: Array, atlas: Atlas, slots: Array, attackers: Array, reports: Array, log_spreads: Array, out: Array
) -> None:
    for row, slot in enumerate(slots):
        sea = sea_of(atlas, slot)
        write_start(records[0], sea, attackers[row], reports[row], log_spreads, slot, out[row])
