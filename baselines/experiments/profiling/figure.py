"""The figure of some profiles: a panel for each question."""

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...evaluation.reports.colours import colours_of
from ...evaluation.reports.plots import draw_intervals, figure, legend_beneath
from ...evaluation.statistics.intervals import Interval
from ..suites.suite import PROFILE
from .questions import QUESTIONS

if TYPE_CHECKING:
    from .results import Profile

_LOWEST, _HIGHEST = -0.15, 1.05
_TICKS = np.linspace(0, 1, 6)
_DIALS = {"streak": "streak, in hunts", "at_sea": "boats at sea"}
_BOLD = {"linewidth": 2.4, "markersize": 6.5, "zorder": 5}
_MARKERS = "osD^vP<X>"


def _draw_panel(axes: Any, name: str, profiles: Sequence["Profile"], styles: list[dict[str, Any]]) -> None:
    question, in_bits = QUESTIONS[name], profiles[0].suite == PROFILE
    for number, (profile, style) in enumerate(zip(profiles, styles, strict=True)):
        if name in profile.answers:
            scores = np.array(list(profile.kept[name].values()))
            mean, low, high = (scores.clip(_LOWEST, _HIGHEST) if in_bits else scores).T  # bits lost have no bound
            places = [number] if question.dial is None else np.log2(np.array(question.levels, float))
            axes.errorbar(places, mean, [mean - low, high - mean], elinewidth=0.7, clip_on=False, **style)
    axes.set_title(f"{name}: {question.asks[0].lower()}{question.asks[1:]}", fontsize="medium")
    if in_bits:
        axes.set_ylim(_LOWEST, _HIGHEST)
        axes.set_yticks([_LOWEST, *_TICKS], [f"≤ −{-_LOWEST}", *map("{:.1f}".format, _TICKS)])
    else:
        axes.update_datalim([(0, 0), (0, 1)], updatex=False)
    if question.dial is None:
        axes.set_xticks([])
        axes.set(xlim=(-0.7, len(profiles) - 0.3), xlabel="one mark for each model")
        return
    drawn = [profile.answers[name].levels for profile in profiles if name in profile.answers]
    labels = [f"{value}\n{np.mean([levels[value].delay for levels in drawn]):,.0f}" for value in question.levels]
    axes.set_xticks(np.log2(np.array(question.levels, float)), labels)
    axes.set_xlabel(f"{_DIALS[question.dial]}, and below it the mean delay in steps")


def draw_profiles(path: str | os.PathLike[str], profiles: Sequence["Profile"], bold: bool = True) -> None:
    """The first is drawn boldest, and its questions are the panels."""
    questions, styles = list(profiles[0].answers), []
    for number, (profile, colour) in enumerate(zip(profiles, colours_of(each.name for each in profiles), strict=True)):
        weight = _BOLD if bold and not number else {"linewidth": 1.2, "markersize": 4.5}
        marker = _MARKERS[number % len(_MARKERS)]
        styles.append({"color": colour, "marker": marker, "label": f" {profile.label}", **weight})
    shape = (2, 2) if len(questions) == 4 else (1, len(questions))
    with figure(path, *shape, sharey=True) as panels:
        for axes, name in zip(panels, questions, strict=True):
            _draw_panel(axes, name, profiles, styles)
        for axes in panels[:: shape[1]]:
            axes.set_ylabel("share of the exact belief kept" if profiles[0].suite == PROFILE else "normalised score")
        handles = {
            label: handle for axes in panels for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        panels[0].figure.legend(
            handles.values(),
            handles,
            loc="outside lower center",
            ncols=min(4, 2 * shape[1]),
            title="Bars are 95% intervals.",
        )


def draw_sizes(path: str | os.PathLike[str], profiles: Sequence["Profile"]) -> None:
    """A line joins the sizes of one model. A model with no state has no place on the axis."""
    models: dict[str, list[tuple[int, Interval]]] = {}
    for profile in profiles:
        if (answer := profile.answers.get("load")) and answer.training and answer.training.state_floats:
            model = re.sub(r"(?<! )\(.*?\)", "", profile.label)  # without its options, but with its marks
            models.setdefault(model, []).append((answer.training.state_floats, profile.scores["load"]))
    with figure(path, height=4.4) as (axes,):
        for number, ((model, points), colour) in enumerate(zip(models.items(), colours_of(models), strict=True)):
            (sizes, scores), marker = zip(*sorted(points), strict=True), _MARKERS[number % len(_MARKERS)]
            draw_intervals(axes, sizes, scores, colour, model, marker=marker, markersize=6, clip_on=False)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set(xlabel="floats of state", ylabel="score on load", ylim=(0, 1))
        axes.set_title("Recall against the size of the state")
        legend_beneath(axes)
