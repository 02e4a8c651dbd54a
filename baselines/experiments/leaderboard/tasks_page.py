"""The leaderboard's second page, of every agent on every task. A part of the leaderboard has only this one."""

from pathlib import Path

import gymnasium as gym

from pursuit_env.tasks import task_rules

from ...agents.declared import total_steps
from ...agents.marks import labelled, marks_text
from ...agents.neural.kinds import KINDS, MEMORYLESS
from ...agents.registry import AGENTS
from ...agents.spec_text import split_options
from ...evaluation.references import Reference
from ...evaluation.reports.text import as_markdown, markdown, processor
from ...evaluation.statistics.results import Result, estimate, marks_of, values_of
from ..benchmark import REFERENCE
from ..suites.catalogue import find_benchmark
from .board import CONTROL, SLOW_AGENTS, Board, is_ppo_with_memory
from .markdown_page import write_page
from .pictures import forgetting_picture, learning_picture
from .questions import tasks_section

WITHOUT_MEMORY = ("random", "reflex", MEMORYLESS, CONTROL)


def _kind(spec: str) -> str:
    return split_options(spec)[0]


def _name(spec: str) -> str:
    return f"`{spec}`" if _kind(spec) in AGENTS else as_markdown(spec)


def _gap(first: Reference, second: Reference) -> str:
    return f"{estimate('score', first.runs, second.runs):+.1f}"


def _microseconds(runs: list[Result]) -> str:
    """The processor time of a decision."""
    microseconds = 1e6 * sum(result.decision_seconds for result in runs) / values_of("steps", runs).sum()
    return f"{microseconds:,.1f}" if microseconds < 10 else f"{microseconds:,.0f}"


def _training_cells(row: Reference) -> list[str]:
    """The seeds and steps, the parameters and the floats of state. They are empty for an agent that is not trained."""
    training = row.runs[0].training
    if training is None:
        return ["", "", ""]
    steps = total_steps(training)
    sizes = ["" if size is None else f"{size:,}" for size in (training.parameters, training.state_floats)]
    return ["" if steps is None else f"{len(row.runs)} × {steps / 1e6:.3g}M", *sizes]


def _agent_line(spec: str, rows: dict[str, Reference]) -> list[str]:
    runs = rows[spec].runs
    has_gap = REFERENCE in rows and spec != REFERENCE
    return [
        labelled(_name(spec), map(as_markdown, marks_of(runs))),
        f"{estimate('score', runs):.1f}",
        _gap(rows[spec], rows[REFERENCE]) if has_gap else "",
        f"{100 * values_of('win_rate', runs).mean():.1f}",
        _microseconds(runs),
        *_training_cells(rows[spec]),
    ]


def _task_notes(env_id: str, rows: dict[str, Reference]) -> list[str]:
    notes = []
    by_seed = []
    for spec, row in rows.items():
        if row.runs[0].training:
            by_seed.append(f"{_name(spec)} " + ", ".join(f"{result.score.mean:.1f}" for result in row.runs))
    if by_seed:
        notes.append(f"Scores by training seed: {'; '.join(by_seed)}.")
    threshold = gym.spec(env_id).reward_threshold
    if threshold is not None:
        rules = task_rules(env_id)
        score = threshold / rules.episode_hunts + rules.fuel
        notes.append(f"The `reward_threshold` is {threshold:g}, a score of {score:g}.")
    for spec, row in rows.items():
        if row.runs[0].played_on:
            observation, actions = row.runs[0].played_on
            notes.append(f"{_name(spec)} played on observation={observation!r} and actions={actions!r}.")
    return notes


def _task_section(env_id: str, rows: dict[str, Reference]) -> str:
    header = ["agent", "score", f"minus `{REFERENCE}`", "wins %", "µs a decision"]
    header += ["training", "parameters", "state floats"]
    table = markdown(header, [_agent_line(spec, rows) for spec in rows])
    return "\n\n".join([f"### {env_id}", table, "\n".join(_task_notes(env_id, rows))]).rstrip()


def _rollout_steps(row: Reference) -> float:
    """A curve has a point for each rollout, so its first is at one rollout's steps."""
    steps, _ = row.curves[0][0]
    return steps


def _gap_from_control(row: Reference, control: Reference) -> str:
    """A memory model's lead over its control, with whatever else the two differ in."""
    differences = []
    if abs(row.steps / control.steps - 1) >= 0.01:  # less is the rounding to whole rollouts
        differences.append(f"{row.steps:,} steps, not {control.steps:,}")
    if marks_of(row.runs):
        differences.append(marks_text(marks_of(row.runs)))
    if _rollout_steps(row) != _rollout_steps(control):
        differences.append("other rollouts")
    gap = _gap(row, control)
    return f"{gap} ({as_markdown(', '.join(differences))})" if differences else gap


def _same_learner_gaps(board: Board) -> str:
    """A table with a row for each task that has the control, or nothing if none has a memory model too."""
    gaps: dict[str, dict[str, str]] = {}
    for env_id, rows in board.items():
        for spec, row in rows.items():
            if CONTROL in rows and is_ppo_with_memory(spec, row):
                gaps.setdefault(env_id, {})[spec] = _gap_from_control(row, rows[CONTROL])
    if not gaps:
        return ""
    found = [spec for by_spec in gaps.values() for spec in by_spec]
    specs = [spec for spec in dict.fromkeys([*KINDS, *found]) if spec in found]  # the shipped policies come first
    lines = []
    for env_id, by_spec in gaps.items():
        control = estimate("score", board[env_id][CONTROL].runs)
        lines.append([f"`{env_id}`", f"{control:.1f}", *(by_spec.get(spec, "") for spec in specs)])
    return markdown(["task", f"`{CONTROL}`", *map(_name, specs)], lines)


def _headroom(env_id: str, rows: dict[str, Reference]) -> list[str]:
    """A task's line in the table of headroom. Its `rows` have the best agent first."""
    honest = [spec for spec, row in rows.items() if not row.runs[0].cheats and spec not in SLOW_AGENTS]
    without_memory = [spec for spec in honest if spec in WITHOUT_MEMORY]
    if not without_memory:
        return [f"`{env_id}`", "", "", ""]
    best = honest[0]
    rival = without_memory[0]
    return [f"`{env_id}`", _name(best), _name(rival), "0" if best == rival else _gap(rows[best], rows[rival])]


def _gaps_section(page: Path, board: Board) -> list[str]:
    parts = ["## What memory is worth"]
    gaps = _same_learner_gaps(board)
    if gaps:
        parts += [
            f"The *same-learner gap* is a memory model's score minus that of `{CONTROL}`, which has the same inputs, "
            "trainer and budget, and no state. The table gives that control's score, and then each model's gap.",
            gaps,
        ]
    link = forgetting_picture(page, board)
    if link:
        parts += [f"![Mean score against the lag, for each campaign]({link})"]
    header = ["task", "best honest agent", "best with no memory", "headroom"]
    return [
        *parts,
        "The *headroom* is the score of the best agent that does not cheat, minus that of the best one that keeps no "
        "state. It compares different methods, so it holds more than memory.",
        markdown(header, map(_headroom, board, board.values())),
    ]


def _task_sections(board: Board, games: int) -> list[str]:
    slow = dict.fromkeys(spec for rows in board.values() for spec in rows if spec in SLOW_AGENTS)
    exceptions = "".join(f" `{name}` is slow, so it plays only the first one in {SLOW_AGENTS[name]}." for name in slow)
    return [
        "## Every agent on every task",
        f"Each agent plays the same {games:,} hunts of the test set, seed 0, on each task that it can play, rounded "
        f"up to whole campaigns.{exceptions} Differences are paired hunt by hunt.",
        "*Training* gives the number of training seeds and the steps of each. Such a row is the mean of its seeds, "
        "and its intervals cover both seeds and games. *State floats* is how many numbers its memory model keeps.",
        f"Times are processor time on one core ({processor()}), with the games played in batches. On a shared "
        "machine they vary about twofold between runs. A shipped policy's time is stored with its results, and "
        "`scripts/shipped_policies.py --retime` measures it again.",
        *map(_task_section, board, board.values()),
    ]


def _learning_section(page: Path, board: Board) -> list[str]:
    link = learning_picture(page, board)
    if not link:
        return []
    return [
        "## Learning curves",
        "Each line is one training seed's score in its training games, in which actions are sampled. The level lines "
        "are from the tables above. A curve that still rises at its end would gain from a larger budget.",
        f"![Mean score against training steps, for each task]({link})",
    ]


def write_tasks_page(page: Path, board: Board, games: int, command: str) -> None:
    """Write the page and its pictures."""
    parts = [
        *_gaps_section(page, board),
        *tasks_section(board, games, find_benchmark("memory-v0")),
        *_task_sections(board, games),
        *_learning_section(page, board),
    ]
    write_page(page, "Leaderboard by task", command, parts)
