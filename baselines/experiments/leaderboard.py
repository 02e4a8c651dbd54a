"""The leaderboard: every agent on the test set of every task."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..agents.base import UnfitError
from ..agents.neural.agent import shipped_files
from ..agents.neural.kinds import KINDS
from ..agents.neural.policy_file import SavedPolicy
from ..agents.registry import AGENTS
from ..evaluation.jobs import Evaluation, play_agents
from ..evaluation.protocol import evaluations_of
from ..evaluation.results import Result, estimate
from ..evaluation.store import open_store
from ..evaluation.workers import Workers
from .benchmark import STORE_NAME

SLOW_AGENTS = {"pomcp": 5}  # each plays one in so many of the games


class Row(NamedTuple):
    """An agent on a task. A trained one has a result and a policy for each training seed."""

    runs: list[Result]
    policies: list[SavedPolicy]


Board = dict[str, dict[str, Row]]  # by task and then by agent, best first


def _evaluations(spec: str, env_id: str, games: int) -> list[Evaluation]:
    """None, if the agent cannot play the task."""
    count = min(games, max(2, games // SLOW_AGENTS.get(spec, 1)))
    seeds = shipped_files(spec, env_id) if spec in KINDS else {}
    try:
        each = [{"training_seed": seed} for seed in seeds] or [{}]
        return [evaluation for options in each for evaluation in evaluations_of(spec, env_id, count, 0, {}, options)]
    except UnfitError:
        return []


def play_board(
    tasks: Sequence[str],
    specs: Sequence[str],
    games: int,
    cache: Path,
    workers: Workers,
    progress: Callable[[int], Any],
) -> Board:
    """`progress` counts the agents of each task."""
    agents = {
        (env_id, spec): found for env_id in tasks for spec in specs if (found := _evaluations(spec, env_id, games))
    }
    if unfit := [
        spec for spec in specs if spec not in AGENTS and all((env_id, spec) not in agents for env_id in tasks)
    ]:
        raise UnfitError(f"{unfit[0]} fits none of these tasks: `pursuit benchmark` says why")
    rows = {}
    progress(len(tasks) * len(specs) - len(agents))
    with open_store(cache / STORE_NAME) as store:
        for key, runs in play_agents(agents, workers, store):
            models = [evaluation.player.model for evaluation in agents[key] if evaluation.player.is_native]
            rows[key] = Row(runs, [model.policy for model in models if hasattr(model, "policy")])
            progress(1)
    best_first = sorted(rows, key=lambda key: (-estimate("score", rows[key].runs).mean, key))
    return {env_id: {spec: rows[task, spec] for task, spec in best_first if task == env_id} for env_id in tasks}
