"""The leaderboard's page and its pictures."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

from pursuit_env.files import replacing
from pursuit_env.game.arrays import Floats
from pursuit_env.tasks import task_rules
from pursuit_env.version import __version__

from ..agents.neural.kinds import BELIEF, KINDS, MEMORYLESS
from ..agents.registry import AGENTS
from ..agents.spec_text import split_options
from ..evaluation.references import Reference
from ..evaluation.reports.forgetting import draw_forgetting, forgetting_curve
from ..evaluation.reports.plots import figure
from ..evaluation.reports.text import as_markdown, markdown, percent, processor
from ..evaluation.statistics.results import estimate, values_of
from ..training.curves import colours_of, draw_curves
from .benchmark import PLANNER, REFERENCE
from .leaderboard import CONTROL, SLOW_AGENTS, Board, is_ppo_with_memory
from .suite_scores import SuiteScores
from .suites import BUDGETS, SEEDS, suite

WITHOUT_MEMORY = ("random", "reflex", MEMORYLESS, CONTROL)
_LEVELS = (PLANNER, "reflex", REFERENCE)


def _kind(spec: str) -> str:
    return split_options(spec)[0]


def _name(spec: str) -> str:
    return f"`{spec}`" if _kind(spec) in AGENTS else as_markdown(spec)


def _gap(first: Reference, second: Reference) -> str:
    return f"{estimate('score', first.runs, second.runs):+.1f}"


def _task_section(env_id: str, rows: dict[str, Reference]) -> str:
    header = ["agent", "score", "wins %", f"score minus `{REFERENCE}`", "steps a game", "µs a decision"]
    header += ["training", "parameters", "state floats"]
    lines, by_seed, played_on = [], [], []
    for spec, row in rows.items():
        runs, training = row.runs, row.runs[0].training
        steps, training_steps = values_of("steps", runs), row.steps + (training.pretraining_steps if training else 0)
        microseconds = 1e6 * sum(result.decision_seconds for result in runs) / steps.sum()
        lines.append(
            [
                _name(spec) + f" ({as_markdown(runs[0].caveat)})" * bool(runs[0].caveat),
                f"{estimate('score', runs):.1f}",
                percent(estimate("win_rate", runs)),
                _gap(rows[spec], rows[REFERENCE]) if REFERENCE in rows and spec != REFERENCE else "",
                f"{steps.mean():.1f}",
                f"{microseconds:,.{int(microseconds < 10)}f}",
                f"{len(runs)} × {training_steps / 1e6:.3g}M" if training_steps else "",
                f"{training.parameters:,}" if training else "",
                f"{training.state_floats:,}" if training else "",
            ]
        )
        if runs[0].played_on:
            played_on.append("{} played on observation={!r} and actions={!r}.".format(_name(spec), *runs[0].played_on))
        if training_steps:
            by_seed.append(f"{_name(spec)} " + ", ".join(f"{result.score.mean:.1f}" for result in runs))
    notes, rules = [f"Scores by training seed: {'; '.join(by_seed)}."] if by_seed else [], task_rules(env_id)
    if (threshold := gym.spec(env_id).reward_threshold) is not None:
        notes.append(
            f"The `reward_threshold` is {threshold:g}, a score of {threshold / (rules.hunts or 1) + rules.fuel:g}."
        )
    return "\n\n".join([f"## {env_id}", markdown(header, lines), "\n".join(notes + played_on)]).rstrip()


def _gap_from_control(row: Reference, control: Reference) -> str:
    """With whatever else the two differ in."""
    same_budget = abs(row.steps / control.steps - 1) < 0.01  # whole rollouts
    marks = [f"{row.steps:,} steps, not {control.steps:,}"] * (not same_budget) + [row.runs[0].caveat]
    marks += ["other rollouts"] * bool(row.curves[0][0, 0] != control.curves[0][0, 0])
    return _gap(row, control) + (f" ({as_markdown(', '.join(filter(None, marks)))})" if any(marks) else "")


def _same_learner_gaps(board: Board) -> str:
    gaps = {
        env_id: {
            spec: _gap_from_control(row, rows[CONTROL]) for spec, row in rows.items() if is_ppo_with_memory(spec, row)
        }
        for env_id, rows in board.items()
        if CONTROL in rows
    }
    found = [spec for by_spec in gaps.values() for spec in by_spec]
    specs = [spec for spec in dict.fromkeys([*KINDS, *found]) if spec in found]
    lines = [
        [
            f"`{env_id}`",
            f"{estimate('score', board[env_id][CONTROL].runs):.1f}",
            *(by_spec.get(spec, "") for spec in specs),
        ]
        for env_id, by_spec in gaps.items()
        if by_spec
    ]
    return markdown(["task", f"`{CONTROL}`", *(f"{_name(spec)} minus that" for spec in specs)], lines) if lines else ""


def _suite_section(name: str, board: Board, games: int) -> list[str]:
    """Of the agents that have played the whole suite: the classical references, and policies with all their seeds."""
    chosen = suite(name)
    if games != chosen.games or not chosen.budgets.keys() <= board.keys():
        return []
    results = {}
    for spec in dict.fromkeys(spec for env_id in chosen.budgets for spec in board[env_id]):
        runs = {env_id: board[env_id][spec].runs for env_id in chosen.budgets if spec in board[env_id]}
        seeds = {len(SEEDS)} if spec in KINDS else {1}
        if spec in (*KINDS, *_LEVELS) and len(runs) == len(chosen.budgets) and set(map(len, runs.values())) == seeds:
            results[spec] = runs
    if not results:
        return []
    table = SuiteScores(name, chosen.scale, results).table()
    table.rows.sort(key=lambda row: -row["mean"].mean)
    smaller = [f"`{BELIEF}` had smaller budgets than the suite's, and sees the exact belief."] * (BELIEF in results)
    zero = [
        f"The zero of this scale is `{MEMORYLESS}`, which lacks one input that the memory models have: the last move. "
        f"So a part of each score comes from that input, and not from memory. `{CONTROL}` has the input, and no state."
    ] * (name == "memory-v0")
    return [f"## The suite {name}", table.to_markdown().rstrip(), *zero, *smaller]


def _headroom(env_id: str, rows: dict[str, Reference]) -> list[str]:
    honest = [spec for spec, row in rows.items() if not row.runs[0].cheats and spec not in SLOW_AGENTS]
    if not (rival := next((spec for spec in honest if spec in WITHOUT_MEMORY), None)):
        return [f"`{env_id}`", "", "", ""]
    return [
        f"`{env_id}`",
        _name(honest[0]),
        _name(rival),
        "0" if honest[0] == rival else _gap(rows[honest[0]], rows[rival]),
    ]


def _page(board: Board, games: int, command: str, forgetting: str | None, learning: str | None) -> str:
    slow = {
        spec: len(row.runs[0].scores) for rows in board.values() for spec, row in rows.items() if spec in SLOW_AGENTS
    }
    exceptions = "".join(f" `{name}` is slow, so it plays only the first one in {SLOW_AGENTS[name]}." for name in slow)
    parts = [
        "# Leaderboard",
        f"`{command}` writes this page, here with pursuit-env {__version__}. Every agent plays the same {games:,} "
        f"hunts of the test set, seed 0, on each task that it can play, rounded up to whole campaigns.{exceptions}",
        "- Brackets hold 95% intervals, and differences are paired hunt by hunt.\n"
        "- *Training* is the number of training seeds and the steps of each. Such a row is the mean of its seeds, "
        "and its intervals cover both seeds and games. *State floats* is how many numbers its memory model keeps.\n"
        f"- Times are processor time on one core ({processor()}), with the games played in batches. On a shared "
        "machine they vary about twofold between runs. A shipped policy's time is stored with its results, and is of "
        "this processor only if `scripts/shipped_policies.py --retime` ran here first.",
        "## What memory is worth",
    ]
    if gaps := _same_learner_gaps(board):
        parts += [
            f"The *same-learner gap* is a memory model's score minus that of `{CONTROL}`, which has the same inputs, "
            "trainer and budget, and no state.",
            gaps,
        ]
    if forgetting:
        parts += [f"![Mean score against the lag, for each campaign]({forgetting})"]
    parts += [
        "The *headroom* is the score of the best agent that does not cheat, minus that of the best one that keeps no "
        "state. It compares different methods, so it holds more than memory.",
        markdown(
            ["task", "best honest agent", "best with no memory", "headroom"], map(_headroom, board, board.values())
        ),
        *(part for name in BUDGETS for part in _suite_section(name, board, games)),
        *map(_task_section, board, board.values()),
    ]
    if learning:
        parts += [
            "## Learning curves",
            "A line for each training seed, from its training games, in which actions are sampled. The level lines "
            "are from the tables above. A curve that still rises at its end would gain from a larger budget.",
            f"![Mean score against training steps, for each task]({learning})",
        ]
    return "\n\n".join(parts) + "\n"


def _learning_curves(rows: dict[str, Reference]) -> dict[str, list[Floats]]:
    """Those that are scores. A learned filter's is in bits."""
    learners = {spec: row.runs[0].training.learner for spec, row in rows.items() if row.runs[0].training}
    return {spec: row.curves for spec, row in rows.items() if row.curves and learners.get(spec) != "belief"}


def _draw_learning(axes: Any, env_id: str, rows: dict[str, Reference]) -> None:
    curves = _learning_curves(rows)
    draw_curves(axes, env_id, curves, {name: rows[name].runs[0].score.mean for name in _LEVELS if name in rows})


def _curves_of(rows: dict[str, Reference]) -> list[str]:
    return [spec for spec in rows if spec in (PLANNER, REFERENCE, *KINDS) or spec not in AGENTS]


def _draw_forgetting(axes: Any, env_id: str, rows: dict[str, Reference]) -> None:
    drawn = _curves_of(rows)
    curves = [forgetting_curve([rows[spec].runs]).rows for spec in drawn]
    named = [[point | {"label": spec} for point in curve] for spec, curve in zip(drawn, curves, strict=True)]
    draw_forgetting(axes, named, colours_of(drawn))


def _picture(page: Path, name: str, board: Board, draw: Callable[[Any, str, dict[str, Reference]], None]) -> str | None:
    """A panel for each task. Gives the link to it."""
    if not board:
        return None
    link, cols = f"images/{page.stem}-{name}.png", min(3, len(board))
    (page.parent / "images").mkdir(exist_ok=True)
    with figure(page.parent / link, -(-len(board) // cols), cols) as panels:
        for axes, (env_id, rows) in zip(panels, board.items(), strict=False):
            draw(axes, env_id, rows)
        for axes in panels[len(board) :]:
            axes.set_visible(False)
    return link


def write_leaderboard(path: Path, board: Board, games: int, command: str) -> None:
    campaigns = {env_id: rows for env_id, rows in board.items() if task_rules(env_id).hunts and _curves_of(rows)}
    trained = {env_id: rows for env_id, rows in board.items() if _learning_curves(rows)}
    links = _picture(path, "forgetting", campaigns, _draw_forgetting), _picture(path, "curves", trained, _draw_learning)
    with replacing(path) as scratch:
        scratch.write_text(_page(board, games, command, *links), encoding="utf-8")
