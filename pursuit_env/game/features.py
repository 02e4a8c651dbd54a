"""Views as a network's input."""

from .jit import Array, kernel
from .sensors import READINGS
from .target import TURN_EVERY
from .view import COL, POOL, READING, ROW, SENSOR_WIDTH


@kernel
def write_features(rows: int, cols: int, fuel: int, views: Array, out: Array) -> None:
    """Fill zeroed rows: one-hot row, column and reading, and the pool first; the map, if there is one, last."""
    for slot in range(len(views)):
        view, features = views[slot], out[slot]
        features[view[ROW]] = features[rows + view[COL]] = features[rows + cols + view[READING]] = 1
        features[rows + cols + READINGS] = view[POOL] / fuel
        land, inputs = view[SENSOR_WIDTH:], features[len(features) - len(view) + SENSOR_WIDTH :]
        for square in range(len(land)):
            inputs[square] = land[square]


@kernel
def write_timing(tracks: Array, column: int, out: Array) -> None:
    for slot in range(len(tracks)):
        out[slot, column] = tracks[slot].now.clock / TURN_EVERY
        out[slot, column + 1] = tracks[slot].now.alerted
