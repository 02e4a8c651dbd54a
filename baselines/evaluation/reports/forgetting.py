"""The forgetting curve: an agent's score in a campaign, against the lag of the hunt."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pursuit_env.game.arrays import Ints

from ..statistics.results import Result, Results, check_same_hunts, estimate, runs_of
from .plots import COLOURS, draw_intervals, figure
from .tables import Column, Table, about, caption_of

_FEWEST_HUNTS = 50  # the longest lags share a bin until it has so many


def lags_in_steps(result: Result) -> Ints:
    """The steps from the report to the first observation of the hunt that needs it. That is 0 at a lag of 1."""
    began = np.cumsum(result.steps) - result.steps
    return began - began[np.arange(len(began)) - np.maximum(result.lags - 1, 0)]


def doubling_bins(lags: Ints) -> list[tuple[int, int]]:
    """First meetings, 1, 2, 3 to 4, 5 to 8, and so on: the least and the greatest lag of each."""
    bins = [(0, 0)]
    while (least := bins[-1][1] + 1) <= lags.max():
        greatest = max(1, 2 * bins[-1][1])
        is_last = greatest > 1 and np.count_nonzero(lags > greatest) < _FEWEST_HUNTS
        bins.append((least, int(lags.max()) if is_last else greatest))
    return [(least, greatest) for least, greatest in bins if ((least <= lags) & (lags <= greatest)).any()]


def _rows(runs: list[Result], reference: list[Result] | None) -> Iterable[dict[str, Any]]:
    lags, steps = runs[0].lags, np.mean([lags_in_steps(result) for result in runs], axis=0)
    forgotten = estimate("score", runs, where=lags == 0).mean
    for least, greatest in doubling_bins(lags):
        where = (least <= lags) & (lags <= greatest)
        score = estimate("score", runs, where=where)
        ceiling = estimate("score", reference, where=where) if reference else None
        kept = None
        if least and ceiling and ceiling.mean > forgotten:
            kept = (score.mean - forgotten) / (ceiling.mean - forgotten)
        yield about(runs) | {
            "lag": "first meeting" if not least else str(least) + f" to {greatest}" * (greatest > least),
            "mean_lag": float(lags[where].mean()),
            "lag_in_steps": float(steps[where].mean()) if least else None,
            "hunts": int(where.sum()),
            "score": score,
            **({"reference": reference[0].agent, "reference_score": ceiling, "recalled": kept} if reference else {}),
        }


def forgetting_curve(
    results: Result | Iterable[Results], reference: Results | None = None, plot: str | os.PathLike[str] | None = None
) -> Table:
    """Each agent's score against the lag, with intervals that take the campaign as the unit.

    `results` are as for `table`. `reference` is the planner with every report, `evaluate("lookahead", ...)`. With it,
    "recalled" is the share of the way from the agent's own first meetings to the reference. `plot` is a picture's file.
    """
    agents = [runs_of(agent) for agent in ([results] if isinstance(results, Result) else results)]
    ceiling = None if reference is None else runs_of(reference)
    if not agents or not agents[0][0]._rules.hunts:
        raise ValueError("a forgetting curve needs the results of a campaign, such as PursuitCampaign4-v0")
    check_same_hunts([result for runs in [*agents, ceiling or []] for result in runs])
    curves = [list(_rows(runs, ceiling)) for runs in agents]
    columns = [
        Column("label", "agent"),
        Column("lag", "lag in hunts"),
        Column("lag_in_steps", "in steps", ",.0f"),
        Column("hunts", "hunts", ","),
        Column("score", "mean score", ".1f"),
    ]
    if ceiling:
        columns += [Column("reference_score", ceiling[0].label, ".1f"), Column("recalled", "recalled %", ".0f", 100)]
    if plot is not None:
        with figure(plot) as (axes,):
            draw_forgetting(axes, curves)
    rows = [row for curve in curves for row in curve]
    return Table(f"Forgetting curve on {caption_of(rows)}", columns, rows)


def draw_forgetting(axes: Any, curves: list[list[dict[str, Any]]], colours: Sequence[str] = COLOURS) -> None:
    """First meetings stand apart on the left, and each agent's are carried across as a dotted level."""

    def draw(curve: list[dict[str, Any]], key: str, label: str, colour: str) -> None:
        draw_intervals(axes, [0.5], [curve[0][key]], colour)
        draw_intervals(axes, [row["mean_lag"] for row in curve[1:]], [row[key] for row in curve[1:]], colour, label)
        axes.axhline(curve[0][key].mean, color=colour, linestyle=":", linewidth=0.8)

    first = curves[0][0]
    if "reference" in first and all(curve[0]["label"] != first["reference"] for curve in curves):
        draw(curves[0], "reference_score", first["reference"], "black")
    for number, curve in enumerate(curves):
        draw(curve, "score", curve[0]["label"], colours[number % len(colours)])
    axes.set_xscale("log")
    lags = [2**power for power in range(int(np.log2(max(1, curves[0][-1]["mean_lag"]))) + 1)]
    axes.set_xticks([0.5, *lags], ["first\nmeeting", *map(str, lags)])
    axes.minorticks_off()
    axes.set(title=first["task"], xlabel="lag: hunts since the boat was last hunted", ylabel="mean score")
    # The pad is in letters' heights, so the legend clears the label however far its rows squeeze the axes.
    axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=5.5, ncols=2)
