"""The parts of `pursuit reproduce`, and the tables that it makes from them."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from pursuit_env.version import __version__

from ...evaluation.reports.text import markdown
from ...evaluation.statistics.intervals import interval
from ..sweeps.points import measure_text
from .claims import claims, guesses, table_3
from .findings import Findings

SWEEPS = Path(__file__).with_name("sweeps")
_THESIS = ("particles", "resampling", "prediction", "first-miss")
_REASONS = ("why-reset", "why-prediction", "why-directional", "why-closest-best")
_OPEN = ("sonar-range", "reliability", "decay", "false-contacts", "collisions", "posterior")
GROUPS = {"thesis": _THESIS, "why": _REASONS, "open": _OPEN}
USUAL_PARTS = (*_THESIS, *_REASONS, *_OPEN)
PARTS = (*USUAL_PARTS, "scale")


def _scale(scale: Findings) -> str:
    lines = []
    for size in scale.values("size"):
        rows = scale.where(size=size)
        ((point, usual),) = scale.where(size=size, particles=350, brackets="thesis")
        wins = [scale.games(**each.settings) for each, _ in rows]
        best = max(wins, key=sum)
        enough = [each.settings for (each, _), its in zip(rows, wins, strict=True) if interval(best, its).low <= 0]
        fewest = {
            name: min((each["particles"] for each in enough if each["brackets"] == name), default=None)
            for name in scale.values("brackets")
        }
        figures = [measure_text(name, usual[name]) for name in ("win_rate", "sunk_rate", "steps", "decision_ms")]
        needs = [f"{count:,}" if count else "none do" for count in fewest.values()]
        lines.append(
            [f"{size}×{size}", f"{point.games:,}", f"{point.evaluations[0].player.rules.fuel:,}", *figures, *needs]
        )
    heads = ["wins, %", "sunk, %", "legs", "ms a game", *(f"particles needed, {name} brackets" for name in fewest)]
    return markdown(["map", "games", "fuel", *heads], lines)


def _by(*across: str, measure: str = "win_rate") -> Callable[[Findings], str]:
    return partial(Findings.pivot, across=across, measure=measure)


# Each table's name, the parts that it needs, and what makes it from them.
TABLES: dict[str, tuple[tuple[str, ...], Callable[..., str]]] = {
    "table-3": (("resampling",), table_3),
    "claims": (_THESIS, claims),
    "why-reset": (("why-reset",), _by("env")),
    "why-prediction": (("why-prediction",), _by("prediction")),
    "why-directional": (("why-directional",), _by("env")),
    "why-closest-best": (("why-closest-best",), _by("agent")),
    "guesses": (("sonar-range", "reliability", "false-contacts", "collisions"), guesses),
    "collisions": (("collisions",), _by("agent")),
    "posterior": (("posterior",), _by("particles", measure="distance")),
    "scale": (("scale",), _scale),
    "scale-wins": (("scale",), _by("size")),
}


def tables(found: Mapping[str, Findings]) -> dict[str, str]:
    """Every table whose parts have been played, with the method and the command beneath it."""
    made = {}
    for name, (parts, make) in TABLES.items():
        if all(part in found for part in parts):
            method = "; ".join(dict.fromkeys(found[part].method() for part in parts))
            table = make(*(found[part] for part in parts))
            made[name] = f"{table}\n\n*{method}: `pursuit reproduce {' '.join(parts)}`*"
    return made


def report(found: Mapping[str, Findings], made: Mapping[str, str]) -> str:
    sections = [f"## {name}\n\n{table}" for name, table in made.items()]
    sections += [f"## {findings.sweep.title}\n\n![]({part}.png)" for part, findings in found.items()]
    return (
        "\n\n".join(
            ["# The thesis, rerun", f"Played with pursuit-env {__version__}. Brackets hold 95% intervals.", *sections]
        )
        + "\n"
    )


MARKED = re.compile(r"(<!-- reproduce: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
