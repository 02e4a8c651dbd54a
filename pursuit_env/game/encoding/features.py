"""Views as a network's input."""

from ..compiling.jit import Array, inline, kernel
from ..rules import Rules
from ..sensors import READINGS
from ..target import TURN_EVERY
from ..view import BOAT, COL, POOL, READING, REPORT_BOAT, REPORT_COL, REPORT_ROW, ROW


def feature_width(rules: Rules) -> int:
    """Without a generated map."""
    return rules.rows + rules.cols + READINGS + 1 + (2 * rules.boats + rules.rows + rules.cols if rules.boats else 0)


@inline
def write_sensors(rows: int, cols: int, fuel: int, view: Array, out: Array) -> None:
    """Begin a zeroed row with the one-hot row, column and reading, and the pool."""
    out[view[ROW]] = out[rows + view[COL]] = out[rows + cols + view[READING]] = 1
    out[rows + cols + READINGS] = view[POOL] / fuel


@inline
def write_boats(rows: int, boats: int, view: Array, out: Array) -> None:
    """The one-hot boat, and the report's boat, row and column if there is one."""
    out[view[BOAT] - 1] = 1
    if view[REPORT_BOAT]:
        out[boats + view[REPORT_BOAT] - 1] = 1
        out[2 * boats + view[REPORT_ROW]] = out[2 * boats + rows + view[REPORT_COL]] = 1


@kernel
def write_features(rows: int, cols: int, fuel: int, boats: int, views: Array, out: Array) -> None:
    for slot in range(len(views)):
        write_sensors(rows, cols, fuel, views[slot], out[slot])
        if boats and views[slot, BOAT]:
            write_boats(rows, boats, views[slot], out[slot, rows + cols + READINGS + 1 :])


@kernel
def write_timing(tracks: Array, column: int, out: Array) -> None:
    for slot in range(len(tracks)):
        out[slot, column] = tracks[slot].now.clock / TURN_EVERY
        out[slot, column + 1] = tracks[slot].now.alerted
