"""From a map's name, path or text to a grid that is True on land."""

import functools
import os
import re
from importlib import resources
from typing import Any

import numpy as np

from ..files import read_text
from .checks import suggestion
from .jit import Array

BUILT_IN = ("classic", "large")
GENERATED = "islands"
MAX_SIDE = 256
MAX_FILE_BYTES = 1 << 20


def load_map(layout: Any) -> Array:
    if not isinstance(layout, str | os.PathLike):
        raise TypeError(f"layout must be a built-in name, a path or a map's text, not {layout!r}")
    if isinstance(layout, str):
        if layout in BUILT_IN:
            return parse_map((resources.files("pursuit_env") / "maps" / f"{layout}.txt").read_text(), layout)
        if "\n" in layout or "\r" in layout or set(layout) <= {".", "#"}:
            return parse_map(layout, "layout")
    try:
        text = read_text(layout, "layout file", MAX_FILE_BYTES)
    except FileNotFoundError as error:
        hint = suggestion(os.fspath(layout), [*BUILT_IN, GENERATED])
        raise FileNotFoundError(f"{error}, and no built-in layout has that name. {hint}") from None
    return parse_map(text, f"layout file {os.fspath(layout)!r}")


@functools.lru_cache(maxsize=16)
def parse_map(text: str, source: str) -> Array:
    """Blank lines, and white space before and after a row, do not count."""
    lines = enumerate(re.split(r"\r*\n|\r", text.removeprefix("\ufeff")), start=1)
    rows = [(number, line.strip(), len(line) - len(line.lstrip())) for number, line in lines if line.strip()]
    if not rows:
        raise ValueError(f"{source}: the map is empty")
    first, width = rows[0][0], len(rows[0][1])
    for number, row, indent in rows:
        if strange := re.search(r"[^.#]", row):
            raise ValueError(
                f"{source}, line {number}, column {indent + strange.start() + 1}: "
                f"the character {strange.group()!r} is neither '.' (water) nor '#' (land)"
            )
        if len(row) != width:
            raise ValueError(
                f"{source}, line {number}: the map is ragged, with {len(row)} columns here and {width} on line {first}"
            )
    if max(len(rows), width) > MAX_SIDE:
        raise ValueError(f"{source}: the map is {len(rows)}×{width}, and the limit is {MAX_SIDE}×{MAX_SIDE}")
    land = np.array([list(row) for _, row, _ in rows]) == "#"
    if (~land).sum() < 2:
        raise ValueError(f"{source}: the map needs at least two water cells ('.')")
    if cell := cut_off_cell(land):
        number, _, indent = rows[cell[0]]
        raise ValueError(
            f"{source}, line {number}, column {indent + cell[1] + 1}: this water is cut off from the first "
            "water cell; all water must be connected north, east, south or west"
        )
    land.flags.writeable = False
    return land


def map_text(land: Array) -> str:
    """The text that `parse_map` reads back."""
    return "".join("".join(row) + "\n" for row in np.where(land, "#", "."))


def cut_off_cell(land: Array) -> tuple[int, int] | None:
    """The first water cell that cannot be reached from the first of all."""
    water = [(row, col) for row, col in np.argwhere(~land).tolist()]
    unreached, frontier = set(water[1:]), water[:1]
    for row, col in frontier:
        for neighbour in (row - 1, col), (row, col + 1), (row + 1, col), (row, col - 1):
            if neighbour in unreached:
                unreached.remove(neighbour)
                frontier.append(neighbour)
    return min(unreached, default=None)
