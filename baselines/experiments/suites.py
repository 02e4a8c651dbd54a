"""A suite: several tasks with fixed budgets, and one number for an agent on all of them."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
from ..training.config import stored_form
from ..training.folders import checked_seeds, locked, new_folder
from ..training.runs import checked_folder, planned, train
from .benchmark import STORE_NAME
from .suite_folder import SuiteTraining, trained_on
from .suite_scores import SuiteScores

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
PROFILE = "profile-v0"  # the suite that `profiling` trains
_CHOICES = ("memory_options", "critic", "auxiliary", "settings", "tune", "init")


def scale_file(name: str) -> Path:
    """It holds the mean test scores of FLOOR and CEILING on each task, as they were when the suite was frozen."""
    return Path(__file__).with_name(f"suite-{name}.json")


@dataclass(frozen=True)
class Suite:
    """`baselines.suite` gives one. `scale` has each task's scores at 0 and at 1."""

    name: str
    budgets: dict[str, int]
    scale: dict[str, list[float]]
    games: int = GAMES
    learner: str | None = None  # None leaves it to the caller
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # by task, under the caller's

    def train(
        self,
        *,
        memory: str | type | None = None,
        seeds: Iterable[int] | None = None,
        out: str | os.PathLike[str] | None = None,
        resume: bool = False,
        agent: str | None = None,
        learner: str | None = None,
        tasks: Iterable[str] | None = None,
        finished: Callable[[Path, str], Any] | None = None,
        workers: int | str | Workers = 1,
        **options: Any,
    ) -> Path:
        """Train a model on every task, in a folder for each inside `out`, and give `out`. `seeds` are 1, 2 and 3.

        `tasks` picks some of them, and `finished` is called with the folder and each task as it ends. The other
        options are those of `baselines.train`, but for the game and the steps, which the suite fixes. `init` is the
        folder of another suite or of a profile, and a `callback`'s rows also have the "task".
        """
        if fixed := [name for name in ("env_id", "env_options", "steps") if options.pop(name, None)]:
            raise ValueError(f"{self.name} fixes its tasks and their budgets: leave out {', '.join(fixed)}")
        choices = {name: value for name in _CHOICES if (value := options.pop(name, None))}
        if "init" in choices:
            choices["init"] = str(checked_folder(choices["init"]).resolve())
        asked = SuiteTraining(
            self.name,
            [] if seeds is None else checked_seeds(seeds),
            stored_form("the options", choices),
            [checks.one_of("task", task, self.budgets) for task in tasks or self.budgets],
            self.budgets,
        )
        model = {"agent": agent, "memory": memory, "learner": self.learner or learner}
        folder, callback = None if out is None else checked_folder(out), options.pop("callback", None)
        training = asked.settled(folder, resume, model, SEEDS)
        for env_id in asked.tasks:  # refuse now what a later task would
            if not (folder and RunFolder(folder / env_id).holds_a_run):
                planned(**self._arguments(training, env_id), device=options.get("device", "cpu"))
        with open_workers(workers) as pool:
            folder = folder or new_folder(f"{training.name}-{self.name}")
            folder.mkdir(parents=True, exist_ok=True)
            with locked(folder):
                training = asked.settled(folder, resume, model, SEEDS)
                training.write(folder)
                for env_id in asked.tasks:
                    begun, arguments = RunFolder(folder / env_id).holds_a_run, self._arguments(training, env_id)
                    marked = callback and (lambda row, task=env_id: callback(row | {"task": task}))
                    where: dict[str, Any] = {"out": folder / env_id, "resume": begun, "seeds": training.seeds}
                    train(**arguments, **options, **where, workers=pool, callback=marked)
                    if finished:
                        finished(folder, env_id)
        return folder

    def _arguments(self, training: SuiteTraining, env_id: str) -> dict[str, Any]:
        """Of `baselines.train`."""
        arguments: dict[str, Any] = training.arguments() | {"env_id": env_id, "steps": self.budgets[env_id]}
        if not isinstance(settings := arguments.get("settings", {}), dict):
            raise TypeError(f"settings must be a dict, not {settings!r}")
        arguments["settings"] = self.settings.get(env_id, {}) | settings
        return arguments | ({"init": Path(arguments["init"], env_id)} if "init" in arguments else {})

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

    def finished_runs(self, folder: Path, env_id: str, name: str = "", **options: Any) -> list[Evaluation]:
        """A task's evaluations for each training seed in a suite's folder, if all have had just their budget."""
        name, training, budget = name or str(folder), trained_on(folder), self.budgets[env_id]
        unfinished = ValueError(f"{name!r} has not finished {env_id}: go on with `pursuit train --resume`")
        if not (training and (run := RunFolder(folder / env_id)).holds_a_run and run.policies()):
            raise unfinished
        each = evaluations_of(folder / env_id, env_id, self.games, TEST_SEED, {}, options, name=name)
        policies = [evaluation.player.model.policy for evaluation in each]
        if (most := max(policy.steps for policy in policies)) > max(budget, policies[0].curve[0, 0]):
            raise ValueError(f"{name!r} took {most:,} steps on {env_id}, and the budget is {budget:,}")
        short = any(policy.steps + policy.curve[0, 0] <= budget for policy in policies)  # by a whole rollout
        seeds = [options["training_seed"]] if "training_seed" in options else training.seeds
        if short or sorted(policy.seed for policy in policies) != sorted(seeds):
            raise unfinished
        return each

    def _evaluations(self, name: str, spec: Any) -> dict[str, list[Evaluation]]:
        place, options = resolved(spec)
        training = trained_on(folder := Path(place).expanduser()) if isinstance(place, str) else None
        advice = f"train it with `pursuit train --suite {self.name}`"
        if training is None:
            if isinstance(place, str) and RunFolder(folder).holds_a_run:
                raise ValueError(f"{name!r} is a run on one task: {advice}")
            return {
                task: evaluations_of(place, task, self.games, TEST_SEED, {}, options, name=name)
                for task in self.budgets
            }
        if training.suite != self.name:
            raise ValueError(f"{name!r} was trained on {training.suite}: {advice}")
        evaluations = {env_id: self.finished_runs(folder, env_id, name, **options) for env_id in self.budgets}
        check_one_model(
            [(str(folder / task), _model_of(one.player), None) for task, each in evaluations.items() for one in each]
        )
        return evaluations


def _model_of(player: Player) -> tuple[str, ...]:
    """What must be the same on every task. The number of parameters is not, since the inputs differ."""
    return *player.kind, str(player.model.policy.weights["layers.0.bias"].shape)


def suite(name: str = "memory-v0") -> Suite:
    """A suite, with `train` and `evaluate`."""
    budgets = BUDGETS[checks.one_of("suite", name, BUDGETS)]
    return Suite(name, dict(budgets), json.loads(scale_file(name).read_bytes())["scale"])
