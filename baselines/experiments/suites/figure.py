"""The figures of some agents' scores: a panel for each question, and recall against the size of the state."""

import os
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pursuit_env.errors import InputValueError
from pursuit_env.game.arrays import Floats

from ...agents.marks import labelled, marks_beside
from ...agents.spec_text import split_options
from ...evaluation.reports.colours import looks_of
from ...evaluation.reports.plots import draw_intervals, draw_seeds, figure, legend_beneath, make_room_for
from .definition import KEPT, Measure, Question
from .results import AgentScores
from .tables import WHAT_TO_TRY, did_not_learn_sentence, one_seed_sentences

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIZE_QUESTION = "load"
_LOWEST_KEPT = -0.15  # bits lost have no bound, so a lower score is drawn here
_HIGHEST_KEPT = 1.1  # no line goes above 1, so a label has room there
_DIAL_WORDS = {"streak": "streak, in hunts", "at_sea": "boats at sea"}
_BOLD = {"linewidth": 2.4, "markersize": 6.5, "zorder": 5}
_THIN = {"linewidth": 1.2, "markersize": 4.5}
_LETTERS_AN_INCH = 15  # of a footnote


def _within_the_axis(scores: Floats, measure: Measure) -> Floats:
    return scores.clip(_LOWEST_KEPT, _HIGHEST_KEPT) if measure == KEPT else scores


def _places(question: Question) -> Floats:
    """Where a question's levels lie along the axis."""
    return np.log2(np.array([level.value for level in question.levels], float))


def _draw_agent(axes: "Axes", question: Question, scores: AgentScores, places: Floats, style: dict[str, Any]) -> None:
    """A line through the levels' means, with their intervals and a dot for each training seed."""
    measure = scores.benchmark.measure
    intervals = np.array(list(scores.kept[question.name].values()))
    mean, low, high = _within_the_axis(intervals, measure).T
    axes.errorbar(places, mean, [mean - low, high - mean], elinewidth=0.7, clip_on=False, **style)
    levels = scores.answers[question.name].levels.values()
    by_seed = np.array([np.full_like(level.by_seed, np.nan) if level.failure else level.by_seed for level in levels])
    draw_seeds(axes, places.tolist(), _within_the_axis(by_seed, measure).tolist(), style["color"])


def _shade_beyond_training(axes: "Axes", question: Question) -> None:
    """Shade the levels that no rung of the question's ladder has trained at."""
    is_beyond = np.array([level.rung is None for level in question.levels])
    if question.dial is None or not question.rungs or not is_beyond.any():
        return
    places = _places(question)
    left = (places[~is_beyond].max() + places[is_beyond].min()) / 2
    limits = axes.get_xlim()
    axes.axvspan(left, limits[1], color="0.92", zorder=0, linewidth=0)
    axes.text(left, 1.04, " beyond training", color="0.35", fontsize="small")
    axes.set_xlim(limits)


def _label_scores(axes: "Axes", measure: Measure) -> None:
    if measure == KEPT:
        ticks = np.linspace(0, 1, 6)
        axes.set_ylim(_LOWEST_KEPT, _HIGHEST_KEPT)
        axes.set_yticks([_LOWEST_KEPT, *ticks], [f"≤ −{-_LOWEST_KEPT}", *(f"{tick:.1f}" for tick in ticks)])
    else:
        axes.update_datalim([(0, 0), (0, 1)], updatex=False)


def _label_levels(axes: "Axes", question: Question, agents: Sequence[AgentScores]) -> None:
    if question.dial is None:
        axes.set_xticks([])
        axes.set(xlim=(-0.7, len(agents) - 0.3), xlabel="one mark for each model")
        return
    dial = _DIAL_WORDS.get(question.dial, question.dial)
    if agents[0].benchmark.measure != KEPT:  # each agent hunts at its own pace, so they share no delay in steps
        axes.set_xticks(_places(question), [str(level.value) for level in question.levels])
        axes.set_xlabel(dial)
        return
    answers = [scores.answers[question.name] for scores in agents if question.name in scores.answers]
    labels = []
    for level in question.levels:
        delays = [answer.levels[level.value].delay for answer in answers if not answer.levels[level.value].failure]
        labels.append(f"{level.value}\n{np.mean(delays):,.0f}" if delays else str(level.value))
    axes.set_xticks(_places(question), labels)
    axes.set_xlabel(f"{dial}, and below it the mean delay in steps")


def _draw_panel(axes: "Axes", question: Question, agents: Sequence[AgentScores], styles: list[dict[str, Any]]) -> None:
    for number, (scores, style) in enumerate(zip(agents, styles, strict=True)):
        if question.name in scores.answers:
            places = np.array([number], float) if question.dial is None else _places(question)
            _draw_agent(axes, question, scores, places, style)
    axes.set_title(f"{question.title}: {question.asks[0].lower()}{question.asks[1:]}", fontsize="medium")
    _label_scores(axes, agents[0].benchmark.measure)
    _label_levels(axes, question, agents)
    _shade_beyond_training(axes, question)


def _footnote(agents: Sequence[AgentScores], inches: float) -> str:
    sentences = [f"{agents[0].suite}. Bars are 95% intervals, and faint marks are training seeds."]
    sentences += one_seed_sentences(agents)
    sentences += [did_not_learn_sentence(scores) for scores in agents if scores.did_not_learn]
    if any(scores.did_not_learn for scores in agents):
        sentences.append(WHAT_TO_TRY)
    return "\n".join(textwrap.fill(sentence, int(_LETTERS_AN_INCH * inches)) for sentence in sentences)


def draw_levels(path: str | os.PathLike[str], agents: Sequence[AgentScores], bold: bool = True) -> None:
    """Write a panel for each question of the first agent, which is drawn boldest."""
    questions = agents[0].questions
    styles = []
    for number, (scores, look) in enumerate(zip(agents, looks_of(each.name for each in agents), strict=True)):
        weight = _BOLD if bold and number == 0 else _THIN
        styles.append({"color": look.colour, "marker": look.marker, "label": f" {scores.label}", **weight})
    cols = 2 if len(questions) == 4 else min(3, len(questions))
    rows = -(-len(questions) // cols)
    # A score in points has no bound, so one poor question would flatten the other panels.
    with figure(path, rows, cols, height=3.4, sharey=agents[0].benchmark.measure == KEPT) as panels:
        for axes, question in zip(panels, questions, strict=False):
            _draw_panel(axes, question, agents, styles)
        for unused in panels[len(questions) :]:
            unused.set_visible(False)
        for axes in panels[::cols]:
            axes.set_ylabel(agents[0].benchmark.measure.axis)

        picture = panels[0].figure
        inches = picture.get_figwidth()
        handles, labels = panels[0].get_legend_handles_labels()
        for axes in panels[1:]:
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
                if label not in labels:
                    handles.append(handle)
                    labels.append(label)
        labels = [textwrap.fill(label, int(10 * inches)) for label in labels]
        widest = max(len(line) for label in labels for line in label.splitlines())
        legend = picture.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=int(np.clip(12 * inches // (widest + 8), 1, 4)),
            title=_footnote(agents, inches),
            title_fontsize="small",
        )
        make_room_for(legend)


def _family(scores: AgentScores) -> str:
    """An agent's label without the options that are whole numbers, which are taken to be its sizes."""
    try:
        model, options = split_options(scores.name)
    except InputValueError:  # a name of the user's own may hold anything
        return scores.label
    others = [f"{name}={value!r}" for name, value in options.items() if type(value) is not int]
    family = f"{model}({', '.join(others)})" if others else model
    return labelled(family, marks_beside(scores.name, scores.marks))


def draw_sizes(path: str | os.PathLike[str], agents: Sequence[AgentScores]) -> None:
    """Write the score on `load` against the floats of state. A line joins the sizes of one model."""
    families: dict[str, list[tuple[int, AgentScores]]] = {}
    for scores in agents:
        answer = scores.answers.get(SIZE_QUESTION)
        if answer and answer.training and answer.training.state_floats:  # no state has no place on the axis
            families.setdefault(_family(scores), []).append((answer.training.state_floats, scores))
    with figure(path) as (axes,):
        for (family, members), (colour, marker) in zip(families.items(), looks_of(families), strict=True):
            members.sort(key=lambda member: member[0])
            sizes = [size for size, _ in members]
            found = [scores.scores[SIZE_QUESTION] for _, scores in members]
            label = textwrap.fill(family, 34)
            draw_intervals(axes, sizes, found, colour, label, marker=marker, markersize=6, clip_on=False)
            for size, scores in members:  # two sizes may have other seeds, so no line joins them
                draw_seeds(axes, [size], [scores.by_seed_and_question([SIZE_QUESTION])[:, 0].tolist()], colour)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set(xlabel="floats of state", ylabel=f"score on {SIZE_QUESTION}", ylim=(0, 1))
        axes.set_title("Recall against the size of the state")
        legend = legend_beneath(axes)
        on_load = [scores.only([SIZE_QUESTION]) for members in families.values() for _, scores in members]
        footnote = axes.figure.supxlabel(_footnote(on_load or agents, axes.figure.get_figwidth()), fontsize="small")
        make_room_for(legend)
        make_room_for(footnote)
