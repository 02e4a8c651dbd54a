"""The leaderboard's sections on the benchmarks: the memory profile, and the suites."""

from functools import partial
from pathlib import Path

from ...agents.neural.kinds import BELIEF, KINDS, MEMORYLESS
from ..suites.catalogue import PROFILE, find_benchmark
from ..suites.definition import Benchmark
from ..suites.figure import draw_levels, draw_sizes
from ..suites.points import profile_of_games
from ..suites.profiles import Profile, shipped_profiles
from ..suites.tables import aggregates_table, questions_table
from .board import CONTROL, LEVELS, Board
from .pictures import picture


def _best_first(profiles: list[Profile]) -> list[Profile]:
    """Those that have answered every question of the mean, on just those questions."""
    whole = []
    for profile in profiles:
        if profile.score:
            whole.append(profile.only([question.name for question in profile.benchmark.chosen_questions(None)]))
    return sorted(whole, key=lambda profile: -profile.to_rliable().mean())


def profile_section(page: Path) -> list[str]:
    """The built-in models' profiles."""
    shipped = list(shipped_profiles(find_benchmark(PROFILE)).values())
    ranked = _best_first(shipped)
    levels = picture(page, "profile", partial(draw_levels, agents=ranked, bold=False))
    sizes = picture(page, "sizes", partial(draw_sizes, agents=shipped))
    return [
        "## The memory profile",
        "Each model is taught to predict the exact belief, with no reinforcement learning.",
        f"![The share of the exact belief that each model keeps, for each question]({levels})",
        questions_table(ranked).to_markdown().rstrip(),
        f"![The score on load against the floats of state]({sizes})",
    ]


def levels_section(page: Path, benchmark: Benchmark) -> list[str]:
    """The shipped policies on a suite whose questions have levels."""
    ranked = _best_first(list(shipped_profiles(benchmark).values()))
    link = picture(page, benchmark.name, partial(draw_levels, agents=ranked, bold=False))
    return [
        f"## The suite {benchmark.name}",
        "Policies that PPO has trained are asked three of those questions, and `tracking`.",
        f"![Each policy's normalised score, for each question]({link})",
        aggregates_table(ranked).to_markdown().rstrip(),
    ]


def _played_whole(spec: str, board: Board, benchmark: Benchmark) -> bool:
    """Whether an agent has played every task, as a classical reference, or as a shipped policy with all its seeds."""
    if spec not in (*KINDS, *LEVELS):
        return False
    seeds = len(benchmark.seeds) if spec in KINDS else 1
    return all(spec in board[task] and len(board[task][spec].runs) == seeds for task in benchmark.budgets)


def tasks_section(board: Board, games: int, benchmark: Benchmark) -> list[str]:
    """The board's agents on a suite with no dials, if the board has just that suite's games."""
    for question in benchmark.questions:
        if question.env_id not in board or games != question.levels[0].games:
            return []
    specs = [spec for spec in board[benchmark.questions[0].env_id] if _played_whole(spec, board, benchmark)]
    if not specs:
        return []
    profiles = []
    for spec in specs:
        profiles.append(profile_of_games(spec, benchmark, {task: board[task][spec].runs for task in benchmark.budgets}))
    parts = [
        f"## The suite {benchmark.name}",
        aggregates_table(_best_first(profiles)).to_markdown().rstrip(),
        f"The zero of this scale is `{MEMORYLESS}`, which lacks one input that the memory models have: the last move. "
        f"So a part of each score comes from that input, and not from memory. `{CONTROL}` has the input, and no state.",
    ]
    if BELIEF in specs:
        parts.append(f"`{BELIEF}` had smaller budgets than the suite's, and sees the exact belief.")
    return parts
