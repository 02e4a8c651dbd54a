"""Views as a network's input."""

from ..compiling.jit import Array, kernel
from ..sensors import READINGS
from ..target import TURN_EVERY
from ..view import BOAT, COL, POOL, READING, REPORT_BOAT, REPORT_COL, REPORT_ROW, ROW


@kernel
def write_features(rows: int, cols: int, fuel: int, views: Array, out: Array) -> None:
    """Begin zeroed rows with the one-hot row, column and reading, and the pool."""
    for slot in range(len(views)):
        view, features = views[slot], out[slot]
        features[view[ROW]] = features[rows + view[COL]] = features[rows + cols + view[READING]] = 1
        features[rows + cols + READINGS] = view[POOL] / fuel


@kernel
def write_campaign_features(rows: int, boats: int, views: Array, column: int, out: Array) -> None:
    """From a column of zeroed rows on: the one-hot boat, and the report's boat, row and column if there is one."""
    for slot in range(len(views)):
        view, features = views[slot], out[slot, column:]
        if view[BOAT]:
            features[view[BOAT] - 1] = 1
        if view[REPORT_BOAT]:
            features[boats + view[REPORT_BOAT] - 1] = 1
            features[2 * boats + view[REPORT_ROW]] = features[2 * boats + rows + view[REPORT_COL]] = 1


@kernel
def write_timing(tracks: Array, column: int, out: Array) -> None:
    for slot in range(len(tracks)):
        out[slot, column] = tracks[slot].now.clock / TURN_EVERY
        out[slot, column + 1] = tracks[slot].now.alerted
