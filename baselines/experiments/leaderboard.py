"""The leaderboard's page and its learning curves."""

from pathlib import Path

import gymnasium as gym

from pursuit_env.files import replacing
from pursuit_env.tasks import task_rules

from ..agents.neural.inputs import MEMORYLESS, RECURRENT
from ..evaluation.plots import figure
from ..evaluation.text import markdown, percent, processor
from ..training.curves import draw_curves
from .standings import SLOW_AGENTS, Standing

WITHOUT_MEMORY = ("random", "reflex", MEMORYLESS)
REFERENCE = "cpfams"
_LEVELS = ("lookahead", "reflex", REFERENCE)

Board = dict[str, list[Standing]]  # by task, best first


def _named(standings: list[Standing], name: str) -> Standing | None:
    return next((standing for standing in standings if standing.name == name), None)


def _budget(standing: Standing) -> str:
    return f"{len(standing.policies)} × {standing.policies[0].steps / 1e6:.1f}M" if standing.policies else ""


def _task_section(env_id: str, standings: list[Standing]) -> str:
    header = ["agent", "score", "wins %", f"score minus `{REFERENCE}`", "steps a game", "µs a decision", "training"]
    reference, rows = _named(standings, REFERENCE), []
    for standing in standings:
        microseconds = 1e6 * standing.seconds_per_decision
        rows.append(
            [
                standing.results[0].label.replace(standing.name, f"`{standing.name}`", 1),
                f"{standing.score:.1f}",
                percent(standing.win_rate),
                "" if reference is None or reference is standing else f"{standing.minus(reference):+.1f}",
                f"{standing.legs:.1f}",
                f"{microseconds:,.{int(microseconds < 10)}f}",
                _budget(standing),
            ]
        )
    parts = [f"## {env_id}", markdown(header, rows)]
    by_seed = [
        f"`{standing.name}` " + ", ".join(f"{result.score.mean:.1f}" for result in standing.results)
        for standing in standings
        if standing.policies
    ]
    notes = [f"Scores by training seed: {'; '.join(by_seed)}."] if by_seed else []
    if (threshold := gym.spec(env_id).reward_threshold) is not None:
        notes.append(f"The `reward_threshold` is {threshold:g}, a score of {threshold + task_rules(env_id).fuel:g}.")
    return "\n\n".join([*parts, "\n".join(notes)]).rstrip()


def _memory_row(env_id: str, standings: list[Standing]) -> list[str]:
    honest = [item for item in standings if not item.results[0].cheats and item.name not in SLOW_AGENTS]
    row = [f"`{env_id}`", "", "", "", ""]
    if memoryless := [item for item in honest if item.name in WITHOUT_MEMORY]:
        best, rival = honest[0], memoryless[0]
        row[1:4] = f"`{best.name}`", f"`{rival.name}`", "0" if best is rival else f"{best.minus(rival):+.1f}"
    lstm, plain = _named(standings, RECURRENT), _named(standings, MEMORYLESS)
    if lstm and plain and lstm.policies[0].steps == plain.policies[0].steps:
        row[4] = f"{lstm.minus(plain):+.1f}"
    return row


def _page(board: Board, games: int, command: str, picture: str | None) -> str:
    slow = {item.name: item.games for standings in board.values() for item in standings if item.name in SLOW_AGENTS}
    exceptions = "".join(
        f" `{name}` is slow, so it plays only the first {count:,}, and is left out of the memory gap."
        for name, count in slow.items()
    )
    header = ["task", "best honest agent", "best with no memory", "memory gap", f"`{RECURRENT}` minus `{MEMORYLESS}`"]
    parts = [
        "# Leaderboard",
        f"`{command}` writes this page. Every agent plays the same {games:,} hunts of the test set, seed 0, on each "
        f"task that it can play.{exceptions}",
        "- Brackets hold 95% intervals, and differences are paired game by game.\n"
        "- *Training* is the number of training seeds and the steps of each. Such a row is the mean of its seeds, "
        "and its intervals cover both seeds and games. [Training](training.md) has the method.\n"
        f"- Times are processor time on one core ({processor()}), with the games played in batches.",
        "## What memory is worth",
        "The *memory gap* is the score of the best agent that does not cheat, minus that of the best one that sees "
        "only the latest observation. The last column compares two networks with the same budget, one with an LSTM.",
        markdown(header, (_memory_row(env_id, standings) for env_id, standings in board.items())),
        *(_task_section(env_id, standings) for env_id, standings in board.items()),
    ]
    if picture:
        parts += [
            "## Learning curves",
            "A line for each training seed, from its training games, in which actions are sampled. The level lines "
            "are from the tables above. A curve that still rises at its end would gain from a larger budget.",
            f"![Mean score against training steps, for each task]({picture})",
        ]
    return "\n\n".join(parts) + "\n"


def _draw(path: Path, board: Board) -> None:
    cols = min(2, len(board))
    path.parent.mkdir(exist_ok=True)
    with figure(path, -(-len(board) // cols), cols) as panels:
        for axes, (env_id, standings) in zip(panels, board.items(), strict=False):
            curves = {item.name: [policy.curve for policy in item.policies] for item in standings if item.policies}
            levels = {name: item.score.mean for name in _LEVELS if (item := _named(standings, name))}
            draw_curves(axes, env_id, curves, levels)
        for axes in panels[len(board) :]:
            axes.set_visible(False)


def write_leaderboard(path: Path, board: Board, games: int, command: str) -> None:
    trained = {env_id: items for env_id, items in board.items() if any(item.policies for item in items)}
    picture = f"images/{path.stem}-curves.png" if trained else None
    if picture:
        _draw(path.parent / picture, trained)
    with replacing(path) as scratch:
        scratch.write_text(_page(board, games, command, picture), encoding="utf-8")
