"""All that decides a training run, but for its seed."""

from dataclasses import dataclass, field
from typing import Any

from pursuit_env.game import checks
from pursuit_env.game.belief import check_belief_fits
from pursuit_env.game.rules import Rules
from pursuit_env.tasks import ADAPTER_OPTIONS, task_rules

from ..agents.neural.inputs import BELIEF, KINDS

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
}


def checked_settings(given: dict[str, Any]) -> dict[str, Any]:
    """PPO's settings, with the given ones on top."""
    settings = {name: default for name, (default, _, _) in SETTINGS.items()}
    for name, value in given.items():
        default, low, high = SETTINGS[checks.one_of("PPO setting", name, SETTINGS)]
        settings[name] = (checks.whole_number if isinstance(default, int) else checks.real_number)(
            name, value, low, high
        )
    rollout = settings["n_envs"] * settings["n_steps"]
    if "batch_size" not in given:
        settings["batch_size"] = min(settings["batch_size"], rollout)
    if rollout % settings["batch_size"] or settings["batch_size"] % settings["n_steps"]:
        raise ValueError(
            f"batch_size, {settings['batch_size']}, must be a multiple of n_steps, {settings['n_steps']}, "
            f"and divide n_envs × n_steps, {rollout}"
        )
    return settings


@dataclass
class TrainingConfig:
    agent: str = "ppo"
    env_id: str = "Pursuit-v0"
    steps: int = 1_000_000
    env_options: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        checks.one_of("agent", self.agent, KINDS)
        checks.whole_number("steps", self.steps, 1, MAX_STEPS)
        if fixed := [name for name in ADAPTER_OPTIONS if name in self.env_options]:
            raise ValueError(f"{self.agent} picks its own observation and actions: leave out the option {fixed[0]}")
        self.settings, rules = checked_settings(self.settings), self.rules
        checks.fits_in_memory("a rollout", 4096 * self.rollout_steps)
        if self.agent == BELIEF:
            check_belief_fits(rules, self.settings["n_envs"])

    @property
    def rules(self) -> Rules:
        return task_rules(self.env_id, **self.env_options)

    @property
    def training_options(self) -> dict[str, Any]:
        return ({"map_seeds": TRAINING_MAPS} if self.rules.generated else {}) | self.env_options

    @property
    def rollout_steps(self) -> int:
        return self.settings["n_envs"] * self.settings["n_steps"]

    @property
    def last_step(self) -> int:
        """The whole rollouts that fit in the budget, and at least one."""
        return max(1, self.steps // self.rollout_steps) * self.rollout_steps
