"""The forgetting curve: an agent's score in a campaign, against the lag of the hunt or its number of reports."""

import dataclasses
import math
import os
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

from pursuit_env.errors import InputValueError
from pursuit_env.game import checks
from pursuit_env.game.arrays import Ints
from pursuit_env.game.batch import Batch
from pursuit_env.game.belief.tracker import Tracker
from pursuit_env.game.rules import Rules
from pursuit_env.game.stepping import SKIP

from ..statistics.comparison import label_of
from ..statistics.results import Result, Results, check_same_hunts, estimate, runs_of
from .colours import colours_of
from .plots import draw_intervals, draw_seeds, figure, label_seeds, legend_beneath
from .tables import Column, Table, about, about_seeds, caption_of, seed_notes

_FEWEST_HUNTS = 50  # the longest lags share a bin until it has so many
_CAMPAIGNS_AT_ONCE = 64
_MOST_TICKS = 8
_NO_REPORT_X = 0.5  # where hunts with no report stand on the logarithmic axis


def lags_in_steps(result: Result) -> Ints:
    """The steps from the report to the first observation of the hunt that needs it. That is 0 at a lag of 1."""
    began = np.cumsum(result.steps) - result.steps
    hunts_since_report = np.maximum(result.lags - 1, 0)
    return began - began[np.arange(len(began)) - hunts_since_report]


def report_counts(result: Result) -> Ints:
    """The reports on each hunt's hideout. The seeds alone decide that, so they are played with one step a hunt."""
    rules = dataclasses.replace(result._rules, fuel=1)
    seeds = result.seeds[:: rules.episode_hunts].astype(np.uint64)
    counts = np.zeros((len(seeds), rules.episode_hunts), np.int64)
    for first in range(0, len(seeds), _CAMPAIGNS_AT_ONCE):
        part = slice(first, first + _CAMPAIGNS_AT_ONCE)
        size = len(seeds[part])
        batch = Batch(rules, size, when_over=SKIP)
        tracker = Tracker(rules, size)
        batch.start(np.arange(size), seeds[part])
        for hunt in range(rules.episode_hunts):
            tracker.update(batch.views(), fresh=np.zeros(size, np.bool_))
            counts[part, hunt] = tracker.tracks["report_count"]
            batch.step(np.zeros(size, np.int64))
    return counts.ravel()


def doubling_bins(lags: Ints) -> list[tuple[int, int]]:
    """Bin lags, or counts of reports, as 0, 1, 2, 3 to 4, 5 to 8 and so on. Gives the least and greatest in each."""
    edges = [(0, 0)]
    greatest = 0
    while greatest < lags.max():
        least = greatest + 1
        greatest = max(1, 2 * greatest)
        if greatest > 1 and np.count_nonzero(lags > greatest) < _FEWEST_HUNTS:
            greatest = int(lags.max())
        edges.append((least, greatest))
    bins = []
    for least, greatest in edges:
        members = lags[(least <= lags) & (lags <= greatest)]
        if len(members):
            bins.append((int(members.min()), int(members.max())))
    return bins


def _bin_name(rules: Rules, least: int, greatest: int) -> str:
    if least == 0:
        reports_every_move = not (rules.has_rough_reports or rules.swaps)
        return "first meeting" if reports_every_move else "no report"
    return f"{least} to {greatest}" if greatest > least else str(least)


def _rows(runs: list[Result], reference: list[Result] | None, by: str, lags: Ints) -> Iterable[dict[str, Any]]:
    """One agent's row for each bin. `lags` are each hunt's lag or its number of reports, as `by` says."""
    steps = np.mean([lags_in_steps(result) for result in runs], axis=0)
    unreported = estimate("score", runs, where=lags == 0).mean
    for least, greatest in doubling_bins(lags):
        where = (least <= lags) & (lags <= greatest)
        score = estimate("score", runs, where=where)
        row = (
            about(runs)
            | about_seeds(runs, where)
            | {
                by: _bin_name(runs[0]._rules, least, greatest),
                f"mean_{by}": float(lags[where].mean()),
                "lag_in_steps": float(steps[where].mean()) if least else None,
                "hunts": int(where.sum()),
                "score": score,
            }
        )
        if reference:
            ceiling = estimate("score", reference, where=where)
            worth_of_reports = ceiling.mean - unreported
            row["reference"] = reference[0].agent
            row["reference_label"] = label_of(reference)
            row["reference_score"] = ceiling
            row["recalled"] = (score.mean - unreported) / worth_of_reports if least and worth_of_reports > 0 else None
        yield row


def forgetting_curve(
    results: Result | Iterable[Results],
    reference: Results | None = None,
    plot: str | os.PathLike[str] | None = None,
    *,
    by: str = "lag",
) -> Table:
    """Each agent's score against the lag, with intervals that take the campaign as the unit.

    `results` are as for `table`. `reference` is the planner with every report, `evaluate("lookahead", ...)`. With it,
    "recalled" is the share of the way from the agent's own hunts with no report to the reference. `plot` is a picture's
    file. With blur, `by="reports"` gives the score against the number of reports on the hunt's hideout instead.
    """
    if isinstance(results, Result):
        results = [results]
    agents = [runs_of(agent) for agent in results]
    ceiling = None if reference is None else runs_of(reference)
    if not agents or not agents[0][0]._rules.hunts:
        raise InputValueError("a forgetting curve needs the results of a campaign, such as PursuitCampaign4-v0")
    check_same_hunts([result for runs in [*agents, ceiling or []] for result in runs])
    first = agents[0][0]
    if checks.one_of("by", by, ("lag", "reports")) == "reports" and not first._rules.has_rough_reports:
        raise InputValueError("by='reports' needs a campaign with blur: without it, a hideout has one report at most")
    levels = first.lags if by == "lag" else report_counts(first)
    curves = [list(_rows(runs, ceiling, by, levels)) for runs in agents]
    columns = [
        Column("label", "agent"),
        Column(by, "lag in hunts" if by == "lag" else "reports"),
        Column("lag_in_steps", "in steps" if by == "lag" else "lag in steps", ",.0f"),
        Column("hunts", "hunts", ","),
        Column("score", "mean score", ".1f"),
    ]
    if ceiling:
        columns += [Column("reference_score", label_of(ceiling), ".1f"), Column("recalled", "recalled %", "z.0f", 100)]
    if plot is not None:
        with figure(plot) as (axes,):
            draw_forgetting(axes, curves)
    rows = [row for curve in curves for row in curve]
    name = "Forgetting curve" if by == "lag" else "Score against the number of reports"
    notes = seed_notes(curves, lambda row: f"at {row[by]}")
    return Table(f"{name} on {caption_of(rows)}", columns, rows, notes)


def draw_forgetting(axes: Any, curves: list[list[dict[str, Any]]]) -> None:
    """Draw each agent's rows of a forgetting curve.

    Hunts with no report stand apart on the left, and each agent's are carried across as a dotted level.
    """
    first = curves[0][0]
    by = "lag" if "lag" in first else "reports"

    def draw(curve: list[dict[str, Any]], key: str, label: str, colour: str) -> None:
        unreported, *reported = curve
        draw_intervals(axes, [_NO_REPORT_X], [unreported[key]], colour)
        draw_intervals(axes, [row[f"mean_{by}"] for row in reported], [row[key] for row in reported], colour, label)
        axes.axhline(unreported[key].mean, color=colour, linestyle=":", linewidth=0.8)

    if "reference" in first and all(curve[0]["label"] != first["reference_label"] for curve in curves):
        draw(curves[0], "reference_score", first["reference_label"], "black")
    for curve, colour in zip(curves, colours_of(curve[0]["agent"] for curve in curves), strict=True):
        draw(curve, "score", curve[0]["label"], colour)
        _, *reported = curve
        draw_seeds(axes, [row[f"mean_{by}"] for row in reported], [row["seed_scores"] for row in reported], colour)
    axes.plot([], [], color="grey", linestyle=":", linewidth=0.8, label=" each agent with no report")
    if any(curve[0]["training_seeds"] > 1 for curve in curves):
        label_seeds(axes)
    axes.set_xscale("log")
    last = curves[0][-1]
    powers = round(np.log2(max(1, last[f"mean_{by}"]))) + 1
    first_power = 0 if powers <= _MOST_TICKS else 1
    ticks = [2**power for power in range(first_power, powers, math.ceil(powers / _MOST_TICKS))]
    axes.set_xticks([_NO_REPORT_X, *ticks], [first[by].replace(" ", "\n"), *map(str, ticks)])
    axes.minorticks_off()
    meaning = "lag: the age in hunts of the boat's oldest report" if by == "lag" else "reports on the boat's hideout"
    axes.set(xlabel=meaning, ylabel="mean score")
    axes.set_title(textwrap.fill(first["task"], 50))
    legend_beneath(axes, 5.5)
