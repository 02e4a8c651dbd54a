"""What a sweep is, once its file has been read and checked."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pursuit_env.game.rules import Rules

from ...evaluation.intervals import Interval

# Each measure, and the title of its axis.
MEASURES = {
    "win_rate": "games won",
    "score": "mean score",
    "sunk_rate": "games sunk",
    "steps": "legs a game",
    "decision_ms": "agent's processor time, ms a game",
    "distance": "distance from the exact posterior",
}
USUAL_MEASURES = ("win_rate", "score", "sunk_rate", "steps")  # the others cost extra work

Measured = Mapping[str, Interval]


@dataclass(frozen=True)
class Point:
    settings: dict[str, Any]  # by column, as the file names them; an option that is left at its default is missing
    agent: str
    agent_options: dict[str, Any]
    rules: Rules
    games: int
    seed: int
    caveat: str
    key: str  # a digest of everything that decides the result


@dataclass(frozen=True)
class Plot:
    x: str
    y: list[str]
    panels: str | None
    log: list[str]


@dataclass(frozen=True)
class Sweep:
    title: str
    columns: list[str]
    measures: list[str]
    points: list[Point]
    plot: Plot


Row = tuple[Point, Measured]


def setting_text(value: Any) -> str:
    """A setting as the file spells it, without quotes."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def short_text(value: Any, width: int = 32) -> str:
    text = " ".join(("default" if value is None else setting_text(value)).split())
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-width // 2 + 1 :]}"


def measure_text(measure: str, value: Interval, sign: str = "") -> str:
    """With its interval, where it has one. A rate is in percent."""
    spec = sign + {"distance": ".3f", "decision_ms": ",.2f"}.get(measure, ",.1f")
    value = Interval(*(100 * number for number in value)) if measure.endswith("_rate") else value
    return format(value if math.isfinite(value.low) else value.mean, spec)


def distinct(points: list[Point], column: str) -> list[Any]:
    """The values in a column, in order of appearance. None stands for the default."""
    return list({setting_text(value): value for value in (point.settings.get(column) for point in points)}.values())


def is_numeric(values: list[Any]) -> bool:
    given = [value for value in values if value is not None]
    return bool(given) and all(type(value) in (int, float) for value in given)
