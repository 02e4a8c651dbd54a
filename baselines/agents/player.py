"""An agent that is ready to play."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pursuit_env.game.maps import GENERATED, map_text
from pursuit_env.game.rules import DEFAULTS, Rules
from pursuit_env.observations import shows_hidden_state

from .base import Agent

Wrap = Callable[[Any], Any]


def options_of(rules: Rules) -> dict[str, Any]:
    """Options that give these rules on any machine: a map is its text, and not a file."""
    options = {name: value for name, value in vars(rules).items() if name in DEFAULTS}
    if not rules.generated:
        return options | {"layout": map_text(rules.land)}
    land = min(0.8, 1 - rules.water / (rules.rows * rules.cols))  # rounding to whole squares can pass the limit
    return options | {"layout": GENERATED, "size": (rules.rows, rules.cols), "land": land}


@dataclass(frozen=True, eq=False)
class Player:
    """What the loader gives, and the evaluation loop takes."""

    model: Any  # an Agent, a Fleet, or any object with stable-baselines3's predict
    rules: Rules
    name: str = "agent"
    interface: dict[str, Any] = field(default_factory=dict)  # the env's options that are no rules, such as observation
    wrap: Wrap | None = None
    deterministic: bool = True
    wipe_every: int | None = None  # steps, after which it loses its memory
    attackers: int | None = None  # of a fleet
    training_seed: int | None = None
    identity: str = ""  # all that is known to decide its games, such as its options and the digests of its files
    files: tuple[Path, ...] = ()  # that it was read from
    copied: bool = False  # each job plays a copy, so that what the model keeps in itself cannot depend on the workers

    @property
    def is_native(self) -> bool:
        """It is one of the package's agents, which play on the compiled game's views."""
        return isinstance(self.model, Agent)

    @property
    def env_options(self) -> dict[str, Any]:
        return options_of(self.rules) | self.interface

    @property
    def observation(self) -> Any:
        """Its kind, or a tuple of kinds."""
        return self.model.observation if self.is_native else self.interface.get("observation", "sensors")

    @property
    def cheats(self) -> bool:
        return self.model.cheats if self.is_native else shows_hidden_state(self.observation)

    @property
    def caveat(self) -> str:
        wiped = f"wiped every {self.wipe_every:,} step{'s' * (self.wipe_every > 1)}" if self.wipe_every else ""
        return ", ".join(filter(None, [self.model.caveat if self.is_native else "", wiped]))
