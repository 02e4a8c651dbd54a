"""From a word on the command line to the agents that it names."""

import importlib
import inspect
import pickle
import re
import sys
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

from gymnasium import spaces

from pursuit_env import PursuitEnv
from pursuit_env.extras import needs_extra
from pursuit_env.game.actions import ACTIONS, action_count
from pursuit_env.game.rules import Rules
from pursuit_env.observations import OBSERVATIONS, Observer
from pursuit_env.tasks import rule_options, task_options, task_rules

from ..agents.base import Agent, UnfitError
from ..agents.filters.recipe_file import read_recipe
from ..agents.neural.agent import TrainedAgent
from ..agents.registry import AGENTS, build
from ..training.runs import PLAN_NAME, Run

_OBJECT = re.compile(r"(?P<module>[\w.]+|.+\.py):(?P<name>[\w.]+)")


class Entrant(NamedTuple):
    name: str
    agent: Any
    env_options: dict[str, Any]  # with the observation and the actions that it plays on


def load_entrants(word: str, env_id: str, options: dict[str, Any]) -> list[Entrant]:
    """A run's folder gives an entrant for each training seed, and anything else gives one."""
    rules, path = task_rules(env_id, **options), Path(word).expanduser()
    agents: dict[str, Any]
    if word in AGENTS or not (word and (path.exists() or re.search(r"[./\\:]", word))):
        agents = {word: build(word, rules)}
    elif not path.exists() and (match := _OBJECT.fullmatch(word)):
        agents = {word: _users_object(match["module"], match["name"], task_options(env_id, **options))}
    elif not path.exists():
        raise FileNotFoundError(f"the agent {word!r} is not a file or folder that exists")
    elif (path / PLAN_NAME).exists():
        if not (files := Run.open(path).policy_files()):
            raise ValueError(f"the run {word!r} has no policy yet: go on with `pursuit train --resume`")
        names = {seed: f"{word} seed {seed}" if len(files) > 1 else word for seed in files}
        agents = {names[seed]: TrainedAgent(rules, policy=file) for seed, file in files.items()}
    elif path.suffix.lower() == ".zip":
        agents = {word: _sb3_policy(path)}
    elif path.suffix.lower() == ".json":
        name, recipe = read_recipe(path)
        agents = {word: build(name, rules, **recipe)}
    else:
        agents = {word: TrainedAgent(rules, policy=path)}
    return [Entrant(name, agent, _options_for(name, agent, rules, options)) for name, agent in agents.items()]


def _users_object(module_name: str, name: str, options: dict[str, Any]) -> Any:
    """An object with `predict`, or a class or function that makes one from an env or from nothing."""
    folder, where = Path(), f"{module_name}:{name}"
    if module_name.endswith(".py"):
        if not (file := Path(module_name).expanduser()).is_file():
            raise FileNotFoundError(f"the agent {where!r}: there is no such file")
        folder, module_name = file.parent, file.stem
    if str(folder.resolve()) not in sys.path:  # as under `python -m`; workers inherit it
        sys.path.insert(0, str(folder.resolve()))
    try:
        found: Any = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise ImportError(f"the agent {where!r} cannot be imported: {error}") from error
    for part in name.split("."):
        if not hasattr(found, part):
            raise ValueError(f"the agent {where!r}: {getattr(found, '__name__', 'it')} has no {part!r}")
        found = getattr(found, part)
    if inspect.isclass(found) or (callable(found) and not hasattr(found, "predict")):
        parameters = inspect.signature(found).parameters.values()
        takes_env = any(
            item.name == "env" or (item.default is item.empty and item.kind <= item.POSITIONAL_OR_KEYWORD)
            for item in parameters
        )
        found = found(PursuitEnv(**options)) if takes_env else found()
    if not callable(getattr(found, "predict", None)):
        raise TypeError(f"the agent {where!r} gives a {type(found).__name__}, which has no predict method")
    return found


def _sb3_policy(path: Path) -> Any:
    """The policy alone, which spares knowing the algorithm. SB3 unpickles, so this runs the file's code."""
    with needs_extra("train"):
        from stable_baselines3.common.save_util import load_from_zip_file
    try:
        data: Any
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        make, options = data["policy_class"], data["policy_kwargs"]
        policy = make(data["observation_space"], data["action_space"], lambda _: 0.0, **options)
        policy.load_state_dict(parameters["policy"])
    except (KeyError, TypeError, ValueError, RuntimeError, pickle.UnpicklingError, zipfile.BadZipFile) as error:
        raise ValueError(f"{str(path)!r} is not a model that stable-baselines3 saved: {error}") from None
    return policy


def _observation_space(rules: Rules, kind: str) -> spaces.Space | None:
    try:
        return Observer(rules, kind, 1).space()
    except ValueError:  # a game with no exact belief
        return None


def _options_for(name: str, agent: Any, rules: Rules, options: dict[str, Any]) -> dict[str, Any]:
    """A policy's spaces tell its observation and actions. Where they do not, the given options hold."""
    if isinstance(agent, Agent):
        return rule_options(options)
    offered: dict[str, dict[str, Any]] = {
        "observation": {kind: _observation_space(rules, kind) for kind in OBSERVATIONS},
        "actions": {kind: spaces.Discrete(action_count(rules, kind == "offset")) for kind in ACTIONS},
    }
    chosen = dict(options)
    for option, attribute in ("observation", "observation_space"), ("actions", "action_space"):
        if (space := getattr(agent, attribute, None)) is None:
            continue
        kinds = [kind for kind, candidate in offered[option].items() if candidate == space]
        if not kinds:
            raise UnfitError(
                f"{name} does not fit this game: nothing here has its {attribute}, {space}. Give the env and options "
                "of its training. A policy that was trained behind wrappers needs baselines.evaluate(..., wrap=...)"
            )
        if len(kinds) == 1:
            chosen[option] = kinds[0]
        elif option not in options:
            raise ValueError(f"{name} may have {option} {' or '.join(kinds)}: say which with --option {option}=")
    return chosen
