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

from ..agents.neural.kinds import AUXILIARIES, BELIEF, CRITICS, CUSTOM, KINDS, MEMORIES, has_memory_model, policy_name
from ..agents.neural.network import width_for

MAX_STEPS = 10**9
ROLLOUTS_PER_STAGE = 16
# A benchmark draws its maps from all 2**63 seeds, so one game in 2**31 has one of these.
TRAINING_MAPS = (0, 2**32)

# name: the default, and the least and the greatest value
SETTINGS: dict[str, tuple[Any, Any, Any]] = {
    "n_envs": (512, 1, 65_536),
    "n_steps": (16, 2, 4096),
    "batch_size": (1024, 2, 2**24),
    "n_epochs": (2, 1, 100),
    "learning_rate": (6e-3, 1e-9, 1.0),
    "ent_coef": (0.02, 0.0, 10.0),
    "vf_coef": (0.5, 0.0, 100.0),
    "gamma": (1.0, 0.0, 1.0),
    "gae_lambda": (0.6, 0.0, 1.0),
    "clip_range": (0.2, 1e-3, 10.0),
    "aux_coef": (1.0, 0.0, 100.0),
}
# A gradient reaches back only to the start of its rollout, and a report may be needed several hunts later.
CAMPAIGN_SETTINGS = {"n_envs": 256, "n_steps": 32, "learning_rate": 4e-3, "gae_lambda": 0.7}


def checked_settings(given: dict[str, Any], rules: Rules) -> dict[str, Any]:
    """PPO's settings for a game, with the given ones on top."""
    settings = {name: default for name, (default, _, _) in SETTINGS.items()} | (
        CAMPAIGN_SETTINGS if rules.boats else {}
    )
    for name, value in given.items():
        default, low, high = SETTINGS[checks.one_of("PPO setting", name, SETTINGS)]
        if isinstance(default, float):
            settings[name] = checks.real_number(name, value, low, high)
        else:
            settings[name] = checks.whole_number(name, as_whole(value), low, high)
    n_envs, n_steps, batch_size = (settings[name] for name in ("n_envs", "n_steps", "batch_size"))
    if "batch_size" not in given:
        settings["batch_size"] = n_steps * min(n_envs, max(1, batch_size // n_steps))
    elif batch_size % n_steps or batch_size > n_envs * n_steps:
        raise ValueError(
            f"batch_size, {batch_size}, must be a multiple of n_steps, {n_steps}, "
            f"and at most n_envs × n_steps, {n_envs * n_steps}"
        )
    return settings


def as_whole(value: Any) -> Any:
    """3e6 is an integer."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def chosen_model(agent: str | None, memory: Any) -> dict[str, Any]:
    """A config's `agent` and `memory`, for a kind of policy, or a built-in model's name, a class or a class's place."""
    if agent is not None and memory is not None:
        raise ValueError("give an agent or a memory model, not both: ppo is memory none, and ppo-lstm is memory lstm")
    if memory is None:
        return {} if agent is None else {"agent": checks.one_of("agent", agent, KINDS), "memory": None}
    if isinstance(memory, str) and ":" not in memory:
        if memory not in MEMORIES:
            raise ValueError(f"unknown memory model {memory!r}. {checks.suggestion(memory, MEMORIES)}, file.py:Class")
        return {"agent": MEMORIES[memory], "memory": None}
    from ..agents.neural.interface import place_of

    return {"agent": CUSTOM, "memory": place_of(memory)}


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
        checks.one_of("agent", self.agent, KINDS if self.memory is None else [CUSTOM])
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
        self.settings = checked_settings(self.settings, rules)
        floats = width_for(self.agent, rules) + rules.rows * rules.cols * (self.auxiliary == "belief")
        checks.fits_in_memory("a rollout", (4096 + 8 * floats) * self.rollout_steps)
        if self.needs_beliefs:
            check_belief_fits(rules, self.settings["n_envs"])
        self._find_memory_class()

    def _find_memory_class(self) -> None:
        """The class is kept, so that it travels with the config to a worker that lacks the user's file."""
        self.memory_class: Any = None
        if has_memory_model(self.agent):
            from ..agents.neural.interface import class_at, full_options
            from ..agents.neural.memories import MODELS

            self.memory_class = MODELS[self.agent] if self.memory is None else class_at(self.memory)
            if self.memory is None:
                self.memory_options = full_options(self.memory_class, self.memory_options)
        elif self.memory_options:
            raise ValueError(f"{self.agent} has no memory model: leave out the memory options")

    @property
    def name(self) -> str:
        return policy_name(self.agent, self.memory)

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
