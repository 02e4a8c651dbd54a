"""The tables of a benchmark: one agent's levels, and a row for each of several agents."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...agents.marks import marks_text
from ...evaluation.reports.formats import Column, Table
from ...evaluation.reports.tables import about_training, agent_columns
from ...evaluation.statistics.intervals import Interval, mean_interval
from .aggregates import interquartile_mean, mean_over_seeds
from .answers import LevelScore
from .catalogue import CEILING
from .definition import Level, Question
from .results import BEGUN_TO_LEARN, AgentScores

_SCORE = "z.2f"  # the format of a score
_BY_SEED = Column("by_seed", "by seed", is_detail=True)
WHAT_TO_TRY = (
    f'"Did not learn" means less than {BEGUN_TO_LEARN} against no memory at the first level. The training failed, so '
    "the score says nothing of what the model can hold. Try another learning rate (--tune), more steps (--budget 2), "
    "or initial weights that forget slowly."
)


def _listed(scores: Iterable[float]) -> str:
    return ", ".join(format(score, _SCORE) for score in scores)


def _setting(question: Question, value: int | None) -> str:
    return "" if value is None else f"{question.dial}={value}"


def did_not_learn_sentence(scores: AgentScores) -> str:
    """The questions and seeds in which an agent did not learn, or nothing if there are none."""
    parts = []
    for name, seeds in scores.did_not_learn.items():
        word = "seed" if len(seeds) == 1 else "seeds"
        parts.append(f"{name} ({word} {', '.join(map(str, seeds))})")
    if not parts:
        return ""
    sentence = f"{scores.name} did not learn {', '.join(parts)}."
    if scores.is_short_of_budget:
        sentence += " A sound model may need the whole budget to begin, so try that first."
    return sentence


def one_seed_sentences(agents: Sequence[AgentScores]) -> list[str]:
    """What the intervals leave out, for each trained agent that has a single seed on some question."""
    sentences = []
    for scores in agents:
        if any(len(answer.seeds) == 1 and answer.seeds != [None] for answer in scores.answers.values()):
            sentences.append(f"{scores.name} has one seed, so its intervals cover the test games alone.")
    return sentences


def _meaning(scores: AgentScores) -> list[str]:
    """What the scale is."""
    notes = [scores.benchmark.measure.meaning] if scores.benchmark.has_dials else []
    for question in scores.questions:
        if question.zero_ignores_swaps:
            notes.append(f"On {question.name}, 0 is instead a memory that holds every report but follows no swap.")
    return notes


def _warnings(agents: Sequence[AgentScores]) -> list[str]:
    """What a reader must know before trusting these agents' scores."""
    notes = []
    for scores in agents:
        if scores.did_not_learn:
            notes.append(did_not_learn_sentence(scores))
        for question in scores.questions:
            for value, level in scores.answers[question.name].levels.items():
                if level.failure:
                    where = f"{question.name} {_setting(question, value)}".strip()
                    notes.append(f"{scores.name} failed at {where}, which counts as 0: {level.failure}")
    if any(scores.did_not_learn for scores in agents):
        notes.append(WHAT_TO_TRY)
    improving = [f"{each.name} on {', '.join(each.still_improving)}" for each in agents if each.still_improving]
    if improving:
        notes.append(f"At the end of a budget, still improving: {'; '.join(improving)}.")
    return notes


def _detail_columns(rows: list[dict[str, Any]]) -> list[Column]:
    """Each seed's score, and what the agents are, where any row says."""
    columns = [_BY_SEED] if any(row["training_seeds"] > 1 for row in rows) else []
    for column in agent_columns(rows):
        columns.append(column)
        if column.key == "parameters" and any("memory_parameters" in row for row in rows):
            columns.append(Column("memory_parameters", "in the memory", ",", is_detail=True))
    return columns


def _level_figures(scores: AgentScores, level: Level, found: LevelScore) -> dict[str, Any]:
    if found.failure:
        return {"kept": None, "failure": "failed"}
    figures = {
        "kept": found.interval(scores.benchmark.measure),
        "by_seed": _listed(found.by_seed),
        "delay_steps": found.delay or None,
        "decisions": found.decisions,
    }
    if level.scale:
        figures["points"] = mean_interval(level.in_points(found.by_episode))
    return figures


def levels_table(scores: AgentScores) -> Table:
    """A row for each level of each question."""
    measure = scores.benchmark.measure
    rows = []
    for question in scores.questions:
        answer = scores.answers[question.name]
        about: dict[str, Any] = {
            "suite": scores.suite,
            "agent": scores.name,
            "label": scores.label,
            "question": question.name,
            "training_seeds": len(answer.seeds),
            "still_improving": question.name in scores.still_improving,
            "did_not_learn": question.name in scores.did_not_learn,
        }
        if answer.training:
            about |= about_training(answer.training, len(answer.seeds))
        if answer.memory_parameters is not None:
            about["memory_parameters"] = answer.memory_parameters
        for level in question.levels:
            setting = {"level": level.value, "setting": _setting(question, level.value)}
            rows.append(about | setting | _level_figures(scores, level, answer.levels[level.value]))

    seed_counts = {row["training_seeds"] for row in rows}
    columns = [Column("question", "question"), Column("setting", "level")]
    if any("points" in row for row in rows):
        columns.append(Column("points", "points", ".1f"))
    columns.append(Column("kept", measure.column, _SCORE, otherwise="failure"))
    columns.append(Column("delay_steps", "delay in steps", ",.0f"))

    notes = _meaning(scores)
    if seed_counts != {1}:
        notes.append("Intervals cover the training seeds and test games.")
    if 1 in seed_counts:
        notes.append("With one seed, intervals cover the test games alone.")
    caption = measure.caption.format(agent=scores.label, suite=scores.suite)
    return Table(caption, columns + _detail_columns(rows), rows, notes + _warnings([scores]))


def _shown_score(scores: AgentScores, question: Question, level: Level) -> Interval | None:
    found = scores.answers[question.name].levels[level.value]
    return None if found.failure else found.interval(scores.benchmark.measure)


def difference_table(first: AgentScores, second: AgentScores) -> Table:
    """A row for each level that two agents share, with both scores and the first's lead."""
    agents = [first.only(second.answers), second.only(first.answers)]
    rows = []
    for question in agents[0].questions:
        for level in question.levels:
            row = {
                "suite": first.suite,
                "agent": first.name,
                "label": first.label,
                "other_agent": second.name,
                "other_label": second.label,
                "question": question.name,
                "level": level.value,
                "setting": _setting(question, level.value),
                "score": _shown_score(first, question, level),
                "other_score": _shown_score(second, question, level),
                "difference": first.answers[question.name].lead_over(second.answers[question.name], level.value),
            }
            rows.append(row)
    titles = (first.label, second.label) if first.name == second.name else (first.name, second.name)
    columns = [
        Column("question", "question"),
        Column("setting", "level"),
        Column("score", titles[0], _SCORE),
        Column("other_score", titles[1], _SCORE),
        Column("difference", "difference", _SCORE),
    ]
    notes = [
        *_meaning(agents[0]),
        "A difference is paired by game. Intervals cover the training seeds and test games.",
    ]
    notes += one_seed_sentences(agents)
    if any(row["difference"] is None for row in rows):
        notes.append("There is no difference where a model failed, or where the two were tested on other games.")
    return Table(f"{first.suite}: {first.label} against {second.label}", columns, rows, notes + _warnings(agents))


def _about_agent(scores: AgentScores) -> dict[str, Any]:
    """What a row says of an agent, and of its training on all its questions."""
    seeds = len(scores.seeds)
    row: dict[str, Any] = {
        "suite": scores.suite,
        "agent": scores.name,
        "label": scores.label,
        "caveat": marks_text(scores.marks),
        "training_seeds": seeds,
    }
    if scores.training:
        row |= about_training(scores.training, seeds)
    own_parameters = [answer.memory_parameters for answer in scores.answers.values()]
    if None not in own_parameters:
        row["memory_parameters"] = max(filter(None, own_parameters), default=0)
    for key in "observation", "actions":
        kinds = [getattr(answer, key) for answer in scores.answers.values()]
        if any(kinds):
            row[key] = " or ".join(dict.fromkeys(filter(None, kinds)))
    if seeds > 1:
        row["by_seed"] = _listed(scores.to_rliable().mean(1))
    return row


def _method_notes(rows: list[dict[str, Any]]) -> list[str]:
    notes = ["Intervals are over training seeds, and a seed's own score is its mean over the questions shown."]
    if any("training" in row for row in rows):
        notes.append("Steps are summed over the questions, and sizes are the largest.")
    if any(row["training_seeds"] == 1 for row in rows):
        notes.append("One seed, or none, gives no interval.")
    return notes


def questions_table(agents: Sequence[AgentScores]) -> Table:
    """A row for each agent, with an interval on each question that the first has answered."""
    first = agents[0]
    measure = first.benchmark.measure
    rows = [_about_agent(scores) | {"mean": scores.score} | scores.scores for scores in agents]
    columns = [Column("label", "model")]
    columns += [Column(question.name, question.title, _SCORE) for question in first.questions]
    if first.score is not None:
        columns.append(Column("mean", "mean", _SCORE))
    clipped = ", each taken as at least 0" if measure.lowest == 0 else ""
    notes = [f"A seed's score on a question is the mean of its levels{clipped}.", *_meaning(first)]
    notes += _warnings(agents) + _method_notes(rows)
    return Table(f"{first.suite}: the score on each question", columns + _detail_columns(rows), rows, notes)


def aggregates_table(agents: Sequence[AgentScores]) -> Table:
    """A row for each agent, with the mean and the interquartile mean of its scores on all the questions."""
    benchmark = agents[0].benchmark
    rows = []
    for scores in agents:
        by_seed = scores.to_rliable()
        row = _about_agent(scores)
        for question in scores.questions:
            if not benchmark.has_dials:
                (level,) = question.levels
                points = level.in_points(scores.answers[question.name].levels[None].by_episode)
                row[f"{question.name}_score"] = mean_interval(points)
        row |= {"mean": mean_over_seeds(by_seed), "iqm": interquartile_mean(by_seed)}
        row |= zip(scores.answers, by_seed.mean(0).tolist(), strict=True)
        rows.append(row)

    columns = [Column("label", "agent"), Column("mean", "mean", _SCORE), Column("iqm", "interquartile mean", _SCORE)]
    columns += [Column(question.name, question.title, _SCORE) for question in benchmark.questions]
    notes = [f"On the frozen scale, {benchmark.floor} scored 0 and {CEILING} 1.", *_method_notes(rows)]
    return Table(f"{benchmark.name}: normalised scores on the test set", columns + _detail_columns(rows), rows, notes)
