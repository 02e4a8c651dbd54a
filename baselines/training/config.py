"""All that decides a training run, but for its seed."""

import dataclasses
import functools
import json
from dataclasses import dataclass, field
from typing import Any

from pursuit_env.game import checks
from pursuit_env.game.belief.posterior import check_belief_fits
from pursuit_env.game.rules import Rules
from pursuit_env.tasks import ADAPTER_OPTIONS, task_rules, task_spec

from ..agents.neural.kinds import (
    ALL_KINDS,
    AUXILIARIES,
    BELIEF,
    CRITICS,
    KINDS,
    MEMORIES,
    has_memory_model,
    is_custom,
    kind_of,
    learner_of,
    policy_name,
)
from ..agents.neural.network import width_for
from .settings import as_whole, checked_settings

MAX_STEPS = 10**9
ROLLOUTS_PER_STAGE = 16
# A benchmark draws its maps from all 2**63 seeds, so one game in 2**31 has one of these.
TRAINING_MAPS = (0, 2**32)


def chosen_model(agent: str | None, memory: Any) -> dict[str, Any]:
    """A config's `agent` and `memory`, for a kind of policy, or a built-in model's name, a class or a class's place."""
    if agent is not None and memory is not None:
        raise ValueError("give an agent or a memory model, not both: ppo is memory none, and ppo-lstm is memory lstm")
    if memory is None:
        return {} if agent is None else {"agent": checks.one_of("agent", agent, KINDS), "memory": None}
    if isinstance(memory, str) and ":" not in memory:
        if memory not in MEMORIES:
            raise ValueError(f"unknown memory model {memory!r}. {checks.suggestion(memory, MEMORIES)}, file.py:Class")
        return {"agent": kind_of("ppo", memory), "memory": None}
    from ..agents.neural.classes import place_of

    return {"agent": kind_of("ppo", "custom"), "memory": place_of(memory)}


def stored_form(name: str, options: Any) -> dict[str, Any]:
    """Options as `run.json` will give them back."""
    if not isinstance(options, dict):
        raise TypeError(f"{name} must be a dict, not {options!r}")
    try:
        return json.loads(json.dumps(options, default=lambda value: value.tolist()))
    except (AttributeError, TypeError):
        raise TypeError(
            f"{name} are stored with the run, so they must be numbers, text or lists: {options!r}"
        ) from None


@dataclass
class TrainingConfig:
    agent: str = "ppo"
    env_id: str = "Pursuit-v0"
    steps: int = 1_000_000
    env_options: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    memory: str | None = None  # where a user's memory model is
    memory_options: dict[str, Any] = field(default_factory=dict)
    critic: str | None = None
    auxiliary: str | None = None

    def __post_init__(self) -> None:
        checks.one_of("agent", self.agent, [kind for kind in ALL_KINDS if is_custom(kind) == (self.memory is not None)])
        self.steps = checks.whole_number("steps", as_whole(self.steps), 1, MAX_STEPS)
        for name, choices in ("critic", CRITICS), ("auxiliary", AUXILIARIES):
            if getattr(self, name) is not None:
                checks.one_of(name, getattr(self, name), choices)
        for name in "env_options", "settings", "memory_options":
            setattr(self, name, stored_form(name, getattr(self, name)))
        if fixed := [name for name in ADAPTER_OPTIONS if name in self.env_options]:
            raise ValueError(f"{self.name} picks its own observation and actions: leave out the option {fixed[0]}")
        spec = task_spec(self.env_id)
        if spec.max_episode_steps not in (None, -1) or spec.additional_wrappers:
            raise ValueError(f"{self.env_id} has max_episode_steps or wrappers, and training plays the plain game")
        rules = self.rules
        self.settings = checked_settings(self.learner, self.settings, rules)
        floats = width_for(self.agent, rules) + rules.rows * rules.cols * (self.auxiliary == "belief")
        checks.fits_in_memory("a rollout", (4096 + 8 * floats) * self.rollout_steps)
        if self.needs_beliefs:
            check_belief_fits(rules, self.settings["n_envs"])
        self._find_memory_class()

    def _find_memory_class(self) -> None:
        """The class is kept, so that it travels with the config to a worker that lacks the user's file."""
        self.memory_class: Any = None
        if has_memory_model(self.agent):
            from ..agents.neural.classes import full_options, memory_class

            self.memory_class = memory_class(self.agent, self.memory)
            if self.memory is None:
                self.memory_options = full_options(self.memory_class, self.memory_options)
        elif self.memory_options:
            raise ValueError(f"{self.agent} has no memory model: leave out the memory options")

    @property
    def name(self) -> str:
        return policy_name(self.agent, self.memory)

    @property
    def learner(self) -> str:
        return learner_of(self.agent)

    def new_memory(self) -> Any:
        """The memory model with new weights, or None."""
        return self.memory_class and self.memory_class(width_for(self.agent, self.rules), **self.memory_options)

    @property
    def needs_beliefs(self) -> bool:
        return self.agent == BELIEF or self.auxiliary == "belief"

    @functools.cached_property
    def rules(self) -> Rules:
        return task_rules(self.env_id, **self.env_options)

    @property
    def training_rules(self) -> Rules:
        if not self.rules.generated or "map_seeds" in self.env_options:
            return self.rules
        return dataclasses.replace(self.rules, map_seeds=TRAINING_MAPS)

    @property
    def rollout_steps(self) -> int:
        return self.settings["n_envs"] * self.settings["n_steps"]

    @property
    def last_step(self) -> int:
        """The whole rollouts that fit in the budget, and at least one."""
        return max(1, self.steps // self.rollout_steps) * self.rollout_steps
