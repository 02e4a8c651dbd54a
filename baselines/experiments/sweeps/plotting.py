"""A sweep's plot: a column for each measure, a row for each panel, and a series for whatever else varies."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from ...evaluation.reports.plots import COLOURS, figure
from ...evaluation.reports.text import setting_text, short_text
from .points import MEASURES, Point, Row, Sweep, distinct, is_numeric

_MARKERS = "os^"
MAX_SERIES = len(COLOURS) * len(_MARKERS)
MAX_PANELS = 8
_MAX_TICKS = 12


def _label(point: Point, columns: list[str]) -> str:
    given = [(column, point.settings[column]) for column in columns if column in point.settings]
    words = [
        short_text(value) if column in ("agent", "env") else f"{column}={short_text(value)}" for column, value in given
    ]
    return (", ".join(words) or "default") + (f" ({point.caveat})" if point.caveat and "agent" in columns else "")


def _grouped(rows: list[Row], columns: list[str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(setting_text([row[0].settings.get(column) for column in columns]), []).append(row)
    return groups


def _bars(rows: list[Row], measure: str) -> tuple[Any, Any]:
    mean, low, high = np.array([measured[measure] for _, measured in rows]).T
    return mean, np.nan_to_num(np.array([mean - low, high - mean]), posinf=0).clip(0)


def _draw_line(axes: Any, rows: list[Row], x: str, measure: str, style: dict[str, Any]) -> None:
    """A point that leaves `x` at its default has no place on the axis, so it is a level."""
    for point, measured in rows:
        if x not in point.settings:
            axes.axhline(measured[measure].mean, color=style["color"], linestyle="--", linewidth=1)
    if placed := sorted((row for row in rows if x in row[0].settings), key=lambda row: row[0].settings[x]):
        mean, errors = _bars(placed, measure)
        axes.errorbar([point.settings[x] for point, _ in placed], mean, yerr=errors, **style)


def _draw_dots(
    axes: Any, rows: list[Row], x: str, measure: str, style: dict[str, Any], places: dict[str, float]
) -> None:
    mean, errors = _bars(rows, measure)
    heights = [places[setting_text(point.settings.get(x))] for point, _ in rows]
    axes.errorbar(mean, heights, xerr=errors, linestyle="none", **style)


def _label_axes(axes: Any, sweep: Sweep, measure: str, values: list[Any]) -> None:
    from matplotlib.ticker import NullLocator, StrMethodFormatter

    plot, numeric = sweep.plot, is_numeric(values)
    swept, measured = (axes.xaxis, axes.yaxis) if numeric else (axes.yaxis, axes.xaxis)
    swept.set_label_text(plot.x)
    measured.set_label_text(MEASURES[measure])
    for name, axis in (plot.x, swept), (measure, measured):
        if name in plot.log:
            (axes.set_xscale if axis is axes.xaxis else axes.set_yscale)("log")
            axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    if measure.endswith("_rate"):
        measured.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    if not numeric:
        every = -(-len(values) // (2 * _MAX_TICKS))
        swept.set_ticks(range(len(values))[::every], [short_text(value, 20) for value in values[::every]])
        axes.set_ylim(len(values) - 0.5, -0.5)
    elif plot.x in plot.log and len(values) <= _MAX_TICKS:
        swept.set_ticks([value for value in values if value is not None])
        swept.set_minor_locator(NullLocator())
    elif all(type(value) is not float for value in values):
        swept.get_major_locator().set_params(**({} if plot.x in plot.log else {"integer": True}))


def draw(path: Path, sweep: Sweep, rows: list[Row]) -> bool:
    """Gives False if there were too many series or panels, and it drew only the first."""
    from matplotlib.lines import Line2D

    plot, values = sweep.plot, distinct(sweep.points, sweep.plot.x)
    others = [name for name in sweep.columns if name not in (plot.x, plot.panels, "games")]
    varied = [name for name in others if len(distinct(sweep.points, name)) > 1]
    every_series, every_panel = _grouped(rows, varied), _grouped(rows, [plot.panels] if plot.panels else [])
    series, panels = list(every_series)[:MAX_SERIES], list(every_panel.values())[:MAX_PANELS]
    styles: list[dict[str, Any]] = [
        {"color": COLOURS[number % len(COLOURS)], "marker": _MARKERS[number // len(COLOURS)], "markersize": 4}
        for number in range(len(series))
    ]
    with figure(path, len(panels), len(plot.y)) as grid:
        for axes, (panel, measure) in zip(grid, ((panel, name) for panel in panels for name in plot.y), strict=True):
            present = _grouped(panel, varied)
            for number, (name, style) in enumerate(zip(series, styles, strict=True)):
                if name in present and is_numeric(values):
                    _draw_line(axes, present[name], plot.x, measure, style)
                elif name in present:
                    shift = 0.5 * (number - (len(series) - 1) / 2) / len(series)
                    places = {setting_text(value): place + shift for place, value in enumerate(values)}
                    _draw_dots(axes, present[name], plot.x, measure, style, places)
            _label_axes(axes, sweep, measure, values)
            if plot.panels:
                axes.set_title(_label(panel[0][0], [plot.panels]), fontsize="medium")
        picture = grid[0].figure
        picture.suptitle(textwrap.fill(short_text(sweep.title, 200), 55 * len(plot.y)))
        if len(series) > 1:
            labels = [textwrap.fill(_label(every_series[name][0][0], varied), 60) for name in series]
            across = max(1, 66 * len(plot.y) // (8 + min(60, max(map(len, labels)))))
            lines = sum(label.count("\n") + 1 for label in labels)
            picture.set_figheight(picture.get_figheight() + 0.2 * -(-lines // across))
            handles = [Line2D([], [], **style) for style in styles]
            picture.legend(handles, labels, loc="outside lower center", ncols=across, fontsize="small")
    return len(series) == len(every_series) and len(panels) == len(every_panel)
