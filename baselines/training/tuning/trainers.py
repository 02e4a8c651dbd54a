"""Training a filter agent on a task, and saving its recipe."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from pursuit_env.game import checks
from pursuit_env.tasks import task_rules

from ...agents.filters.recipe_file import write_recipe
from . import brackets, perceptron

# Each trainer, and the default of each setting that it takes.
TRAINERS: dict[str, tuple[Callable[..., dict[str, Any]], dict[str, int]]] = {
    "cpfams-tuned": (brackets.tune_brackets, {"games": brackets.GAMES, "steps": brackets.STEPS, "seed": 1}),
    "perceptron": (perceptron.train_perceptron, {"games": perceptron.GAMES, "seed": 1}),
}


def train_recipe(
    agent: str,
    path: str | os.PathLike[str],
    env_id: str = "Pursuit-v0",
    *,
    env_options: Mapping[str, Any] | None = None,
    agent_options: Mapping[str, Any] | None = None,
    on_step: Callable[[], object] = lambda: None,
    **settings: int,
) -> None:
    trainer, defaults = TRAINERS[checks.one_of("agent to train", agent, TRAINERS)]
    for name in settings:
        checks.one_of(f"setting of {agent}", name, defaults)
    env_options, settings = dict(env_options or {}), defaults | settings
    options = trainer(task_rules(env_id, **env_options), dict(agent_options or {}), on_step=on_step, **settings)
    write_recipe(path, agent, options, {"env": env_id, "env_options": env_options, **settings})
