"""The table of agents' results, and what any table's row says of its agent."""

from collections.abc import Callable, Iterable, Sequence

from pursuit_env.errors import InputValueError
from pursuit_env.game.arrays import Flags
from pursuit_env.tasks import rule_options

from ...agents.declared import DECLARED_FIELDS, is_declared, total_steps
from ...agents.marks import marks_text
from ...agents.neural.policy_file import Training
from ..statistics.comparison import label_of, stated_label
from ..statistics.results import Result, Results, check_same_hunts, estimate, hunts_differ, marks_of, runs_of
from .formats import Column, Row, Table

_METHOD_COLUMNS = (Column("task", "task"), Column("games", "games", ","), Column("seed", "seed", "d"))
_AGENT_COLUMNS = (
    Column("training", "seeds × steps", is_detail=True),
    Column("parameters", "parameters", ",", is_detail=True),
    Column("state_floats", "state floats", ",", is_detail=True),
    Column("observation", "observation", is_detail=True),
    Column("actions", "actions", is_detail=True),
)


def about_training(training: Training, seeds: int) -> Row:
    """What a row says of a training. The steps are of each training seed, and count any pretraining."""
    steps = total_steps(training)
    return {
        "training": None if steps is None else f"{seeds} × {steps:,}",
        "training_steps": steps,
        "pretraining_steps": training.pretraining_steps,
        "parameters": training.parameters,
        "state_floats": training.state_floats,
        "training_seconds": training.seconds,
        "learner": training.learner,
    }


def training_of(runs: list[Result]) -> Training | None:
    """The training that an agent's seeds share, with the mean of their times."""
    training = runs[0].training
    if training is None:
        return None
    seconds = [run.training.seconds for run in runs if run.training and run.training.seconds is not None]
    return training._replace(seconds=sum(seconds) / len(seconds) if seconds else None)


def agent_columns(rows: Sequence[Row]) -> list[Column]:
    """The columns that say what the agents are, of those that any row has."""
    return [column for column in _AGENT_COLUMNS if any(row.get(column.key) is not None for row in rows)]


def about(runs: list[Result]) -> Row:
    """What a row says of its agent and its method."""
    first = runs[0]
    row = {
        "agent": first.agent,
        "label": label_of(runs),
        "caveat": marks_text(marks_of(runs)),
        "training_seeds": len(runs),
        "env": first.env_id,
        "options": rule_options(first.env_options),
        "task": first.task,
        "games": len(first.scores),
        "seed": first.seed,
    }
    training = training_of(runs)
    if training:
        row |= about_training(training, len(runs))
    if first.played_on:
        kinds, actions = first.played_on
        row["observation"] = kinds if isinstance(kinds, str) else ", ".join(kinds)
        row["actions"] = actions
    return row


def _varies(key: str, rows: Sequence[Row]) -> bool:
    return len({row[key] for row in rows}) > 1


def caption_of(rows: Sequence[Row]) -> str:
    """A caption with the task, games and seed that all rows share. What varies needs a column."""
    first = rows[0]
    task = "Several tasks" if _varies("task", rows) else first["task"]
    shared = []
    if not _varies("games", rows):
        shared.append(f"{first['games']:,} games each")
    if not _varies("seed", rows):
        shared.append(f"seed {first['seed']}")
    return f"{task}: {', '.join(shared)}" if shared else task


def about_seeds(runs: list[Result], where: Flags | None = None) -> Row:
    """What a row says of each training seed: its number, and its mean score over the hunts in `where`, or all."""
    scores = [run.scores if where is None else run.scores[where] for run in runs]
    return {
        "seed_numbers": [run.training_seed for run in runs],
        "seed_scores": [float(each.mean()) for each in scores],
    }


def _seed_scores_text(row: Row) -> str:
    """The part of a row that `about_seeds` gave, in words."""
    parts = []
    for number, score in zip(row["seed_numbers"], row["seed_scores"], strict=True):
        parts.append(f"{score:.1f}" if number is None else f"seed {number} {score:.1f}")
    return ", ".join(parts)


def seed_notes(curves: Iterable[list[Row]], place: Callable[[Row], str]) -> list[str]:
    """For each agent of several training seeds, a sentence with their scores at each place on its curve."""
    notes = []
    for curve in curves:
        if curve[0]["training_seeds"] > 1:
            parts = [f"{place(row)}: {_seed_scores_text(row)}" for row in curve]
            notes.append(f"{curve[0]['agent']} by training seed, {'; '.join(parts)}.")
    return notes


def _difference(runs: list[Result], reference: list[Result]) -> Row:
    """What a row says of its paired difference in score from the reference."""
    row: Row = {
        "reference": reference[0].agent,
        "reference_caveat": marks_text(marks_of(reference)),
        "difference": None,
    }
    if hunts_differ(runs[0], reference[0]):
        row["unpaired"] = "other hunts"
    elif runs != reference:
        row["difference"] = estimate("score", runs, minus=reference)
    return row


def _notes(agents: list[list[Result]], reference: list[Result] | None) -> list[str]:
    notes = []
    for runs in agents:
        reason = hunts_differ(runs[0], reference[0]) if reference else ""
        if reference and reason:
            notes.append(f"{runs[0].agent} played other hunts than {reference[0].agent}, so is not paired: {reason}.")
        training = runs[0].training
        if is_declared(training) and any(getattr(training, field) is not None for field in DECLARED_FIELDS.values()):
            notes.append(f"The steps and sizes of {runs[0].agent} are as it declares them.")
        if len(runs) > 1:
            notes.append(f"{runs[0].agent} by training seed: {_seed_scores_text(about_seeds(runs))}.")
    if reference and reference not in agents:
        needs_describing = reference[0].training or marks_of(reference) or len(reference) > 1
        if needs_describing:
            notes.append(f"Differences are from {stated_label(reference)}.")
    return notes


def table(results: Iterable[Results], reference: Results | None = None) -> Table:
    """Make a table with a row for each agent.

    A list of results is one agent's training seeds, and its intervals cover seeds and games. With a `reference`, each
    row on the same hunts also has its paired difference in score from that.
    """
    if isinstance(results, Result):
        results = [results]
    agents = [runs_of(agent) for agent in results]
    if not agents:
        raise InputValueError("a table needs at least one result")
    reference_runs = None if reference is None else runs_of(reference)

    rows = []
    for runs in agents:
        check_same_hunts(runs)
        row = about(runs)
        for measure in ("win_rate", "sunk_rate", "score"):
            row[measure] = estimate(measure, runs)
        row |= about_seeds(runs)
        if reference_runs:
            row |= _difference(runs, reference_runs)
        rows.append(row)
    if reference_runs and all("unpaired" in row for row in rows):
        check_same_hunts([agents[0][0], reference_runs[0]])  # refuses, with the reason

    columns = [
        Column("label", "agent"),
        *(column for column in _METHOD_COLUMNS if _varies(column.key, rows)),
        Column("win_rate", "wins %", ".1f", scale=100),
        Column("sunk_rate", "sunk %", ".1f", scale=100),
        Column("score", "mean score", ".1f"),
    ]
    if reference_runs:
        columns.append(Column("difference", f"paired, minus {reference_runs[0].agent}", "+.1f", otherwise="unpaired"))
    return Table(caption_of(rows), columns + agent_columns(rows), rows, _notes(agents, reference_runs))
