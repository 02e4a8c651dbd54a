"""Sand-Wars: its rules, two scripted players and a Gymnasium env.

An upgrade lasts until the end of the next round, so a position is just the two actions last played.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

WALL, CATAPULT, THROW = range(3)

Player = Callable[[NDArray[np.float32], int], int]
"""Chooses an action from the features, as that player sees them, and the number of the round."""


def features(own_last: int, other_last: int) -> NDArray[np.float32]:
    """The player's wall and catapult upgrades, then the other player's."""
    upgrades = [own_last == WALL, own_last == CATAPULT, other_last == WALL, other_last == CATAPULT]
    return np.array(upgrades, dtype=np.float32)


def other_side(seen: NDArray[np.float32]) -> NDArray[np.float32]:
    """The same features as the other player sees them."""
    return seen[..., [2, 3, 0, 1]]


def last_actions(seen: NDArray[np.float32]) -> tuple[int, int]:
    """The inverse of `features`."""
    own, other = (WALL if wall else CATAPULT if catapult else THROW for wall, catapult in seen.reshape(2, 2))
    return own, other


@dataclass(frozen=True)
class Rules:
    """The chance that a plain throw hits, and what each upgrade does to it (the paper's w1, w2 and c)."""

    hit: float = 0.5
    new_wall: float = 0.25
    old_wall: float = 0.1
    catapult: float = 0.5

    def __post_init__(self) -> None:
        for name, chance in asdict(self).items():
            if not 0 <= chance <= 1:
                raise ValueError(f"{name} must lie in 0 to 1, not {chance}")

    def hit_chance(self, own_last: Any, other_last: Any, own: Any, other: Any) -> Any:
        """A player's chance of scoring this round, for single actions or arrays of them."""
        chance = (
            self.hit
            + self.catapult * (own_last == CATAPULT)
            - self.new_wall * (other == WALL)
            - self.old_wall * (other_last == WALL)
        )
        return (own == THROW) * np.clip(chance, 0, 1)

    def reward(self, own_last: Any, other_last: Any, own: Any, other: Any, luck: NDArray[np.float64]) -> Any:
        """Hits scored less hits taken. `luck` holds a uniform number for each player along its first axis."""
        scored = luck[0] < self.hit_chance(own_last, other_last, own, other)
        taken = luck[1] < self.hit_chance(other_last, own_last, other, own)
        return scored.astype(float) - taken


def conservative(seen: NDArray[np.float32], round_number: int) -> int:
    """The paper's opponent: it builds a wall when it has none, and otherwise throws."""
    return THROW if seen[0] else WALL


def aggressive(seen: NDArray[np.float32], round_number: int) -> int:
    """Upgrades the catapult, then throws."""
    return THROW if seen[1] else CATAPULT


def switching(first: Player, second: Player, at: int) -> Player:
    """A player who changes strategy in round `at`."""
    return lambda seen, round_number: (first if round_number < at else second)(seen, round_number)


class SandWarsEnv(gym.Env):
    """Two castles, and a bag of sand a round for each.

    Actions: 0 upgrades the wall, 1 upgrades the catapult, 2 throws the bag. Both players act at once.
    Observation: `features`, from the agent's side. Nothing is upgraded at the start.
    Reward: hits scored less hits taken, so a positive return is a win.
    End: truncated after `rounds`, since the observation holds no clock.
    Info: `opponent_action`, which the observation also gives away.
    """

    def __init__(self, opponent: Player = conservative, rules: Rules | None = None, rounds: int = 5000):
        if rounds < 1:
            raise ValueError(f"rounds must be 1 or more, not {rounds}")
        self.opponent, self.rules, self.rounds = opponent, rules or Rules(), rounds
        self.observation_space = gym.spaces.Box(0, 1, (4,), np.float32)
        self.action_space = gym.spaces.Discrete(3)
        self._last, self._round = (THROW, THROW), 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed)
        self._last, self._round = (THROW, THROW), 0
        return features(*self._last), {}

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise ValueError(f"action must be 0, 1 or 2, not {action!r}")
        reply = self.opponent(other_side(features(*self._last)), self._round)
        if not self.action_space.contains(reply):
            raise ValueError(f"the opponent's action must be 0, 1 or 2, not {reply!r}")
        reward = float(self.rules.reward(*self._last, action, reply, self.np_random.random(2)))
        self._last = int(action), int(reply)
        self._round += 1
        return features(*self._last), reward, False, self._round >= self.rounds, {"opponent_action": reply}
