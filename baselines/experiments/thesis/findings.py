"""A finished sweep, to look figures up in and to print as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...evaluation.playing.jobs import play_agents
from ...evaluation.playing.store import open_store
from ...evaluation.playing.workers import Workers
from ...evaluation.reports.text import markdown, setting_text
from ...evaluation.statistics.intervals import Interval
from ...evaluation.statistics.results import values_of
from ..sweeps.points import Point, Row, Sweep, distinct, measure_text
from ..sweeps.running import store_path

SMALL, LARGE = "Pursuit-v0", "PursuitLarge-v0"
MAPS = {SMALL: "small map", LARGE: "large map"}


def _named(point: Point, columns: Sequence[str]) -> str:
    words = [
        MAPS.get(value) or f"`{value}`" if name in ("env", "agent") else f"`{name}={setting_text(value)}`"
        for name in columns
        if (value := point.settings.get(name)) is not None
    ]
    return ", ".join(words) or "the defaults"


@dataclass(frozen=True)
class Findings:
    sweep: Sweep
    rows: list[Row]
    csv: Path

    def where(self, **settings: Any) -> list[Row]:
        return [row for row in self.rows if all(row[0].settings.get(name) == settings[name] for name in settings)]

    def at(self, measure: str = "win_rate", /, **settings: Any) -> Interval:
        ((_, measured),) = self.where(**settings)
        return measured[measure]

    def games(self, measure: str = "win_rate", /, **settings: Any) -> NDArray[Any]:
        """A point's value in each game, for a paired difference. They are read back from the sweep's store."""
        ((point, _),) = self.where(**settings)
        with open_store(store_path(self.csv)) as store:
            return values_of(measure, dict(play_agents({0: point.evaluations}, Workers(), store))[0])[0]

    def values(self, column: str) -> list[Any]:
        return distinct(self.sweep.points, column)

    def method(self) -> str:
        games = sorted(self.values("games"))
        count = f"{games[0]:,}" + f" to {games[-1]:,}" * (len(games) > 1)
        return f"{count} games a point, seed {self.rows[0][0].settings['seed']}"

    def pivot(self, across: Sequence[str], measure: str = "win_rate") -> str:
        """A column for each choice of some settings, and a line for each choice of the others that vary."""
        down = [name for name in self.sweep.columns if name not in (*across, "games") and len(self.values(name)) > 1]
        lines: dict[str, dict[str, str]] = {}
        for point, measured in self.rows:
            lines.setdefault(_named(point, down), {})[_named(point, across)] = measure_text(measure, measured[measure])
        heads = list(dict.fromkeys(head for line in lines.values() for head in line))
        corner = {"win_rate": "wins, %"}.get(measure, measure)
        return markdown(
            [corner, *heads], ([name, *(line.get(head, "") for head in heads)] for name, line in lines.items())
        )
