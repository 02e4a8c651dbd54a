"""A shipped policy's name, taken to stand for all its training seeds."""

from typing import Any

from pursuit_env.tasks import TASKS, task_rules

from ..agents.neural.kinds import KINDS
from ..agents.neural.shipped import shipped_files
from ..evaluation.playing.jobs import Evaluation
from ..evaluation.protocol import evaluations_of
from ..evaluation.references import GAMES, TEST_SEED, Reference, read_references


def stored(env_id: str, games: int, seed: int = TEST_SEED, /, **env_options: Any) -> dict[str, Reference]:
    """The stored results on just these games, by spec. There are some only for the start of a task's test set."""
    env_id = env_id.removeprefix("pursuit_env:")
    is_test_set = (
        env_id in TASKS and seed == TEST_SEED and not task_rules(env_id, **env_options).differences(task_rules(env_id))
    )
    return read_references(env_id, games) if is_test_set and games <= GAMES else {}


def every_seed(spec: str, env_id: str, games: int, seed: int = TEST_SEED, /, **env_options: Any) -> list[Evaluation]:
    """As `evaluations_of`, but of a shipped policy it plays each training seed whose weights ship."""
    first = evaluations_of(spec, env_id, games, seed, env_options)
    seeds = shipped_files(spec, first[0].player.model.policy.env_id) if spec in KINDS else {}
    others = (
        evaluations_of(spec, env_id, games, seed, env_options, {"training_seed": each}) for each in list(seeds)[1:]
    )
    return first + [evaluation for (evaluation,) in others]
