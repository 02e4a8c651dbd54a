"""What `render()` gives. It shows the hidden target, so it is for people, not for agents."""

from typing import Any

import numpy as np

from .game import checks
from .game.batch import Batch
from .game.leg import OUTCOMES
from .game.queries import land_of

RENDER_MODES = ("ansi", "rgb_array")
READING_NAMES = (
    "nothing",
    *(f"{sensor} {bearing}" for sensor in ("visual", "sonar") for bearing in ("north", "east", "south", "west")),
)
_COLOURS = {".": (214, 234, 248), "#": (110, 100, 85), "A": (0, 70, 140), "T": (213, 94, 0), "X": (0, 0, 0)}
_CELL_PIXELS = 24


def checked_render_mode(mode: Any) -> str | None:
    return None if mode is None else checks.one_of("render_mode", mode, RENDER_MODES)


def render_slot(mode: str, batch: Batch, slot: int) -> Any:
    game, cells = batch.games[slot], batch.atlas[0][slot * batch.rules.generated]
    attacker, target = cells[game["attacker"]["cell"]], cells[game["target"]["cell"]]
    symbols = np.where(land_of(batch.atlas, slot), "#", ".")
    symbols[target["row"], target["col"]] = "T"
    symbols[attacker["row"], attacker["col"]] = "X" if attacker == target else "A"
    if mode == "ansi":
        status = OUTCOMES[game["outcome"]] or f"reading: {READING_NAMES[game['attacker']['reading']]}"
        return "\n".join([*map("".join, symbols), f"pool: {game['pool']}  {status}", ""])
    picture = np.array([[_COLOURS[symbol] for symbol in row] for row in symbols], np.uint8)
    return picture.repeat(_CELL_PIXELS, 0).repeat(_CELL_PIXELS, 1)
