"""A suite: several tasks with fixed budgets, and one number for an agent on all of them."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pursuit_env.files import read_text, readable_version, replacing
from pursuit_env.game import checks

from ..agents.loader import name_of, resolved
from ..agents.neural.kinds import KINDS
from ..agents.neural.run_folder import RunFolder
from ..agents.player import Player, check_one_model
from ..evaluation.playing.jobs import Evaluation, play_agents
from ..evaluation.playing.store import open_store
from ..evaluation.playing.workers import Workers, open_workers
from ..evaluation.protocol import evaluations_of
from ..evaluation.references import GAMES, TEST_SEED, references
from ..evaluation.statistics.results import Result
from ..training.config import TrainingConfig, chosen_model, stored_form
from ..training.folders import checked_seeds, locked, new_folder
from ..training.runs import checked_folder, train
from .benchmark import STORE_NAME
from .suite_scores import SuiteScores

FORMAT = 1
SUITE_NAME = "suite.json"  # in the folder of a model that is trained on a suite
SEEDS = [1, 2, 3]
FLOOR, CEILING = "ppo", "lookahead"
# Each task's budget of steps for a seed. A suite never changes: other tasks, budgets or references get another name.
BUDGETS = {
    "memory-v0": {
        "PursuitNoisy-v0": 3_000_000,
        "PursuitMurky-v0": 4_000_000,
        "PursuitIslands-v0": 5_000_000,
        "PursuitCampaign2-v0": 8_000_000,
        "PursuitCampaign4-v0": 8_000_000,
    }
}
_CHOICES = ("memory_options", "critic", "auxiliary", "settings")


def scale_file(name: str) -> Path:
    """It holds the mean test scores of FLOOR and CEILING on each task, as they were when the suite was frozen."""
    return Path(__file__).with_name(f"suite-{name}.json")


def trained_on(folder: Path) -> dict[str, Any] | None:
    """What a suite's folder says of its training: the "suite", the "seeds" and the "model". None for any other."""
    if not (path := folder / SUITE_NAME).exists():
        return None
    try:
        about = dict(json.loads(read_text(path, "the file", 1 << 20)))
        readable_version("it", about["format"], FORMAT)
        return {"suite": str(about["suite"]), "seeds": checked_seeds(about["seeds"]), "model": dict(about["model"])}
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"cannot read {str(path)!r} as the config of a suite's training: {error}") from None


@dataclass(frozen=True)
class Suite:
    """`baselines.suite` gives one. `scale` has each task's scores at 0 and at 1."""

    name: str
    budgets: dict[str, int]
    scale: dict[str, list[float]]
    games: int = GAMES

    def train(
        self,
        *,
        memory: str | type | None = None,
        seeds: Iterable[int] | None = None,
        out: str | os.PathLike[str] | None = None,
        resume: bool = False,
        agent: str | None = None,
        workers: int | str | Workers = 1,
        **options: Any,
    ) -> Path:
        """Train a model on every task, in a folder for each inside `out`, and give `out`. `seeds` are 1, 2 and 3.

        The other options are those of `baselines.train`, but for the game and the steps, which the suite fixes.
        """
        if fixed := [name for name in ("env_id", "env_options", "steps") if options.pop(name, None)]:
            raise ValueError(f"{self.name} fixes its tasks and their budgets: leave out {', '.join(fixed)}")
        choices = {name: value for name in _CHOICES if (value := options.pop(name, None))}
        model = chosen_model(agent, memory) | stored_form("the options", choices)
        seeds, folder = [] if seeds is None else checked_seeds(seeds), None if out is None else checked_folder(out)
        model, _ = self._settled(folder, resume, model, seeds)
        configs = [TrainingConfig(env_id=env_id, steps=steps, **model) for env_id, steps in self.budgets.items()]
        from ..training.stages import check_trainable

        check_trainable(configs[0], options.get("device", "cpu"))
        with open_workers(workers) as pool:
            folder = folder or new_folder(f"{configs[0].name}-{self.name}")
            folder.mkdir(parents=True, exist_ok=True)
            with locked(folder):
                model, seeds = self._settled(folder, resume, model, seeds)
                with replacing(folder / SUITE_NAME) as scratch:
                    about = {"format": FORMAT, "suite": self.name, "seeds": seeds, "model": model}
                    scratch.write_text(json.dumps(about, indent=2))
                options |= model | ({"agent": None} if model.get("memory") else {})
                for env_id, steps in self.budgets.items():
                    begun = RunFolder(folder / env_id).holds_a_run
                    train(env_id, steps=steps, seeds=seeds, out=folder / env_id, resume=begun, workers=pool, **options)
        return folder

    def _settled(
        self, folder: Path | None, resume: bool, model: dict[str, Any], seeds: list[int]
    ) -> tuple[dict[str, Any], list[int]]:
        """The model and the seeds to train, from those given and those that the folder holds."""
        before = folder and trained_on(folder)
        if not resume:
            if folder and (
                before or not RunFolder(folder).is_free or any((folder / name).exists() for name in self.budgets)
            ):
                raise ValueError(f"{str(folder)!r} holds a run already: resume it, or give another folder")
            return model, seeds or SEEDS
        if not before or before["suite"] != self.name:
            raise ValueError(f"{str(folder)!r} holds no training on {self.name} to resume")
        kept = {"agent": "ppo", "memory": None} | before["model"]
        if model.get("memory") and model["memory"].rpartition(":")[2] == str(kept["memory"]).rpartition(":")[2]:
            kept["memory"] = model["memory"]  # the file has moved
        for name, value in model.items():
            if value != kept.get(name):
                raise ValueError(f"a resumed run keeps its {name}, {kept.get(name)}: only seeds change")
        return kept, list(dict.fromkeys(before["seeds"] + seeds))

    def evaluate(
        self,
        agents: Iterable[Any],
        *,
        workers: int | str | Workers = 1,
        cache: str | os.PathLike[str] | None = None,
        progress: Callable[[int], Any] | None = None,
    ) -> SuiteScores:
        """Score agents on each task's test set.

        An agent is a folder from `train`, a shipped policy's name, which stands for all its training seeds, or any
        other spec that plays every task. `cache` is a folder that keeps finished games.
        """
        specs = [agents] if isinstance(agents, str | os.PathLike) else list(agents)
        named = {name_of(spec): spec for spec in specs}
        if not named or len(named) < len(specs):
            raise ValueError("give at least one agent, and no two with the same name")
        results = {name: self._stored(name, spec) for name, spec in named.items()}
        to_play: dict[tuple[str, str], list[Evaluation]] = {}
        for name, spec in named.items():
            if not results[name]:
                to_play |= {(name, env_id): each for env_id, each in self._evaluations(name, spec).items()}
        with open_workers(workers) as pool, open_store(Path(cache, STORE_NAME) if cache else None) as store:
            for (name, env_id), runs in play_agents(to_play, pool, store, progress):
                results[name][env_id] = runs
        return SuiteScores(self.name, self.scale, results)

    def files_of(self, specs: Iterable[str]) -> list[Path]:
        """Those that these agents are read from, which no output may replace."""
        played = [self._evaluations(spec, spec) for spec in specs if not self._stored(spec, spec)]
        return [file for tasks in played for each in tasks.values() for one in each for file in one.player.files]

    def _stored(self, name: str, spec: Any) -> dict[str, list[Result]]:
        if not isinstance(spec, str) or resolved(spec)[0] not in KINDS:
            return {}
        found = {env_id: references(env_id, self.games).get(name, []) for env_id in self.budgets}
        if missing := [env_id for env_id, runs in found.items() if len(runs) < len(SEEDS)]:
            raise ValueError(
                f"{name} lacks shipped results of three seeds on {', '.join(missing)}, so it has no score: "
                f"train it with `pursuit train --suite {self.name}`"
            )
        return found

    def _evaluations(self, name: str, spec: Any) -> dict[str, list[Evaluation]]:
        place, options = resolved(spec)
        about = trained_on(folder := Path(place).expanduser()) if isinstance(place, str) else None
        if about is None and isinstance(place, str) and RunFolder(folder).holds_a_run:
            raise ValueError(f"{name!r} is a run on one task: train it with `pursuit train --suite {self.name}`")
        evaluations = {}
        for env_id, budget in self.budgets.items():
            unfinished = f"{name!r} has not finished {env_id}: go on with `pursuit train --resume`"
            if about and not ((run := RunFolder(folder / env_id)).holds_a_run and run.policies()):
                raise ValueError(unfinished)
            each = evaluations_of(
                folder / env_id if about else place, env_id, self.games, TEST_SEED, {}, options, name=name
            )
            if about:
                policies = [evaluation.player.model.policy for evaluation in each]
                if (most := max(policy.steps for policy in policies)) > budget:
                    raise ValueError(f"{name!r} took {most:,} steps on {env_id}, and the budget is {budget:,}")
                short = any(policy.steps + policy.curve[0, 0] <= budget for policy in policies)  # by a whole rollout
                seeds = [options["training_seed"]] if "training_seed" in options else about["seeds"]
                if short or [policy.seed for policy in policies] != seeds:
                    raise ValueError(unfinished)
            evaluations[env_id] = each
        if about:
            check_one_model(
                [
                    (str(folder / env_id), _model_of(one.player), None)
                    for env_id, each in evaluations.items()
                    for one in each
                ]
            )
        return evaluations


def _model_of(player: Player) -> tuple[str, ...]:
    """What must be the same on every task. The number of parameters is not, since the inputs differ."""
    return *player.kind, str(player.model.policy.weights["layers.0.bias"].shape)


def suite(name: str = "memory-v0") -> Suite:
    """A suite, with `train` and `evaluate`."""
    budgets = BUDGETS[checks.one_of("suite", name, BUDGETS)]
    return Suite(name, dict(budgets), json.loads(scale_file(name).read_bytes())["scale"])
