"""How long an agent's memory is: its score when that is wiped every so many steps."""

import os
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from pursuit_env.errors import InputValueError

from ...agents.specs import Spec
from ..protocol import evaluate
from ..statistics.results import Result, estimate, runs_of
from .colours import colours_of
from .formats import Column, Row, Table
from .plots import check_picture_path, draw_intervals, draw_seeds, figure, label_seeds, legend_beneath
from .tables import about, about_seeds, agent_columns, caption_of, seed_notes


def _curve(results: Sequence[list[Result]]) -> list[Row]:
    """One agent's rows, from its results at each period and, last, those with its memory whole."""
    *wiped, whole = results
    agent = about(whole)
    rows = []
    for runs in wiped:
        period = runs[0].wipe_every
        row = {
            "wipe_every": period,
            "period": f"every {period:,}",
            "score": estimate("score", runs),
            "difference": estimate("score", runs, minus=whole),
        }
        rows.append(agent | row | about_seeds(runs))
    never = {"wipe_every": None, "period": "never", "score": estimate("score", whole), "difference": None}
    return [*rows, agent | never | about_seeds(whole)]


def _draw(path: str | os.PathLike[str], curves: list[list[Row]]) -> None:
    with figure(path) as (axes,):
        colours = colours_of(curve[0]["agent"] for curve in curves)
        for curve, colour in zip(curves, colours, strict=True):
            *wiped, never = curve
            periods = [row["wipe_every"] for row in wiped]
            draw_intervals(axes, periods, [row["score"] for row in wiped], colour, never["label"])
            draw_seeds(axes, periods, [row["seed_scores"] for row in wiped], colour)
            axes.axhline(never["score"].mean, color=colour, linestyle=":", linewidth=0.8)
        axes.plot([], [], color="grey", linestyle=":", linewidth=0.8, label=" each agent, never wiped")
        if any(curve[0]["training_seeds"] > 1 for curve in curves):
            label_seeds(axes)
        axes.set(
            xscale="log", title=textwrap.fill(never["task"], 50), xlabel="steps between wipes", ylabel="mean score"
        )
        axes.set_xticks(periods, [str(period) for period in periods])
        axes.minorticks_off()
        legend_beneath(axes)


def wipe_table(agents: Iterable[Sequence[list[Result]]], plot: str | os.PathLike[str] | None = None) -> Table:
    """Make the table of some agents' scores under wipes, and with `plot` their picture.

    Each agent has its results at each period, and last those with its memory whole.
    """
    curves = [_curve(results) for results in agents]
    if plot is not None:
        _draw(plot, curves)
    columns = [
        Column("label", "agent"),
        Column("period", "wiped, in steps"),
        Column("score", "mean score", ".1f"),
        Column("difference", "paired, minus never", "+.1f"),
    ]
    rows = [row for curve in curves for row in curve]
    notes = seed_notes(curves, lambda row: f"wiped {row['period']}")
    return Table(f"Memory wipes on {caption_of(rows)}", columns + agent_columns(rows), rows, notes)


def wipe_curve(
    agent: Spec,
    env_id: str = "Pursuit-v0",
    *,
    every: Iterable[int] = (1, 2, 4, 8, 16),
    plot: str | os.PathLike[str] | None = None,
    **arguments: Any,
) -> Table:
    """Evaluate an agent with its memory wiped at each period in `every`, and with it whole, on the same hunts.

    The other arguments are those of `evaluate`. `plot` is a picture's file.
    """
    periods = sorted(set(every))
    if not periods:
        raise InputValueError("every needs at least one period")
    if plot is not None:
        check_picture_path(plot)
    results = [runs_of(evaluate(agent, env_id, wipe_every=period, **arguments)) for period in [*periods, None]]
    return wipe_table([results], plot)
