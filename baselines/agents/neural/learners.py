"""A record for each learner: its settings, the unit of its score, and the classes that train and play its networks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

SettingValue = bool | int | float


class Setting(NamedTuple):
    """A setting's default, whose type is that of the setting, and its bounds."""

    default: SettingValue
    least: SettingValue
    greatest: SettingValue


class Unit(NamedTuple):
    """What the "score" of a learning curve measures."""

    axis_label: str
    template: str  # for a score in a line of progress


POINTS = Unit(axis_label="mean score in training", template="score {:.1f}")
BITS = Unit(axis_label="bits gained over a uniform guess", template="{:.2f} bits better than a uniform guess")


@dataclass(frozen=True)
class LearnerSpec:
    """All that the rest of the package knows of a learner.

    Its classes are given as "module:Class", and imported when they are needed, since a trainer needs torch.
    """

    name: str
    prefix: str  # of the names of its agents, as in "filter-gru"
    unit: Unit
    trainer_class: str  # a `Learner`, which trains the network
    agent_class: str  # a `Trained` agent, which plays the stored network
    predicts_squares: bool  # its network says where the target is
    needs_memory_model: bool
    takes_privileges: bool  # a critic or an auxiliary loss
    settings: dict[str, Setting] = field(repr=False, compare=False)
    # A gradient reaches back only to the start of its rollout, and a report may be needed several hunts later.
    campaign_defaults: dict[str, SettingValue] = field(repr=False, compare=False)

    def defaults(self, is_campaign: bool, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every setting's default in a game. That of `batch_size` suits any `n_envs` and `n_steps` that are given."""
        defaults: dict[str, Any] = {name: setting.default for name, setting in self.settings.items()}
        if is_campaign:
            defaults |= self.campaign_defaults
        n_envs = given.get("n_envs", defaults["n_envs"])
        n_steps = given.get("n_steps", defaults["n_steps"])
        games_in_a_batch = min(n_envs, max(1, defaults["batch_size"] // n_steps))
        return defaults | {"batch_size": n_steps * games_in_a_batch}


_ROLLOUT_SETTINGS = {"n_envs": Setting(512, 1, 65_536), "n_steps": Setting(16, 2, 4096)}
_SHARED_SETTINGS = {
    "learning_rate": Setting(6e-3, 1e-9, 1.0),
    "weight_decay": Setting(0.0, 0.0, 10.0),
    "width": Setting(128, 1, 1024),
    "layers": Setting(2, 1, 8),
    "freeze_memory": Setting(False, False, True),
}

PPO = LearnerSpec(
    name="ppo",
    prefix="ppo",
    unit=POINTS,
    trainer_class="baselines.training.learners.ppo:Ppo",
    agent_class="baselines.agents.neural.agent:TrainedAgent",
    predicts_squares=False,
    needs_memory_model=False,
    takes_privileges=True,
    settings={
        **_ROLLOUT_SETTINGS,
        "batch_size": Setting(1024, 2, 2**24),
        "max_grad_norm": Setting(0.5, 1e-6, 1e9),
        **_SHARED_SETTINGS,
        "n_epochs": Setting(2, 1, 100),
        "ent_coef": Setting(0.02, 0.0, 10.0),
        "vf_coef": Setting(0.5, 0.0, 100.0),
        "gamma": Setting(1.0, 0.0, 1.0),
        "gae_lambda": Setting(0.6, 0.0, 1.0),
        "clip_range": Setting(0.2, 1e-3, 10.0),
        "aux_coef": Setting(1.0, 0.0, 100.0),
    },
    campaign_defaults={"n_envs": 256, "n_steps": 32, "learning_rate": 4e-3, "gae_lambda": 0.7},
)

BELIEF_LEARNER = LearnerSpec(
    name="belief",
    prefix="filter",
    unit=BITS,
    trainer_class="baselines.training.learners.belief:Belief",
    agent_class="baselines.agents.neural.agent:LearnedFilter",
    predicts_squares=True,
    needs_memory_model=True,
    takes_privileges=False,
    settings={
        **_ROLLOUT_SETTINGS,
        "batch_size": Setting(512, 2, 2**24),
        "max_grad_norm": Setting(1.0, 1e-6, 1e9),
        **_SHARED_SETTINGS,
        "later_weight": Setting(1.0, 0.0, 1.0),
    },
    campaign_defaults={"n_envs": 256, "n_steps": 64, "batch_size": 1024, "later_weight": 0.1},
)

LEARNERS = {learner.name: learner for learner in (PPO, BELIEF_LEARNER)}
