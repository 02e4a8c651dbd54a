"""A sweep's CSV: a row for each finished point."""

import csv
import io
import math
from collections.abc import Iterable
from typing import Any

from pursuit_env.version import __version__

from ...evaluation.reports.text import as_text, setting_text
from .points import Row, Sweep


def _setting_cell(value: Any) -> str:
    if value is None:
        return ""
    return as_text(value) if isinstance(value, str) else setting_text(value)


def _ends(measure: str) -> tuple[str, ...]:
    return ("",) if measure == "decision_ms" else ("", "_low", "_high")


def csv_bytes(sweep: Sweep, rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        [*sweep.columns, *(name + end for name in sweep.measures for end in _ends(name)), "caveat", "version"]
    )
    for point, measured in rows:
        settings = [_setting_cell(point.settings.get(column)) for column in sweep.columns]
        numbers = [number for name in sweep.measures for number in measured[name][: len(_ends(name))]]
        figures = [f"{number:.4f}" if math.isfinite(number) else "" for number in numbers]
        writer.writerow([*settings, *figures, as_text(point.caveat), __version__])
    content = text.getvalue()
    return content.encode("utf-8" if content.isascii() else "utf-8-sig")  # Excel knows UTF-8 only by its mark
