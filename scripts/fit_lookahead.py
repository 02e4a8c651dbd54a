"""Fit the network with which `lookahead` values a belief, by approximate policy iteration. It needs torch.

    python scripts/fit_lookahead.py

Each round plays the agent on the registered tasks and on random options and maps, then fits it to λ-returns.
"""

import argparse
import json
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from random_tasks import FITTED_MAPS, Random, legs_per_hunt, log_uniform, random_options, rules_of

from baselines.agents.base import AgentState
from baselines.agents.planners.agents import NETWORK_FILE, NETWORK_VERSION, Lookahead
from baselines.agents.planners.features import FEATURES, ROUGH_ODDS
from baselines.agents.planners.lookahead import Ratings
from baselines.agents.planners.value_network import FIRST_UNITS, SECOND_UNITS, ValueNetwork
from baselines.agents.player import Player
from baselines.evaluation.playing.loop import Decision, decisions, open_games
from pursuit_env.files import replacing
from pursuit_env.game.arrays import Features, Flags, Floats, Ints
from pursuit_env.game.leg import KILL_BONUS
from pursuit_env.game.random_streams import seed_series
from pursuit_env.game.rules import Rules
from pursuit_env.tasks import task_rules

EPISODES = {
    "Pursuit-v0": 700,
    "PursuitLarge-v0": 250,
    "PursuitNoisy-v0": 450,
    "PursuitMurky-v0": 350,
    "PursuitIslands-v0": 250,
    "PursuitCampaign2-v0": 16,
}
VARIANTS, VARIANT_LEGS, VARIANT_WORK = 120, 300, 60_000  # in each round, and the two budgets of each
EXPLORING, TEMPERATURE = 0.2, 1.0
ROUNDS_KEPT = 8


class Shortfall(torch.nn.Module):
    """The value network in torch. It gives the points by which the score falls short of an instant kill's."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = torch.nn.Linear(FEATURES, FIRST_UNITS), torch.nn.Linear(FIRST_UNITS, SECOND_UNITS)
        self.last = torch.nn.Linear(SECOND_UNITS + FEATURES, 1)
        with torch.no_grad():
            self.last.weight.zero_()
            self.last.bias.zero_()

    def forward(self, features: torch.Tensor, pools: torch.Tensor) -> torch.Tensor:
        softsign = torch.nn.functional.softsign
        units = softsign(self.second(softsign(self.first(features))))
        log_odds = features[:, ROUGH_ODDS] + self.last(torch.cat([units, features], 1))[:, 0]
        return (pools + KILL_BONUS) * log_odds.sigmoid()

    def network(self) -> ValueNetwork:
        layers = self.first, self.second, self.last
        first, second, last = (torch.vstack([layer.weight.T, layer.bias]).detach().numpy().copy() for layer in layers)
        last[SECOND_UNITS + ROUGH_ODDS] += 1
        return ValueNetwork(first, second, last[:, 0].copy())


class Candidate(Lookahead):
    """It plays with a network that is still being fitted, and keeps its last ratings."""

    def __init__(self, rules: Rules, network: ValueNetwork) -> None:
        super().__init__(rules)
        self._network = network

    def network(self) -> ValueNetwork:
        return self._network

    def rate(self, memory: AgentState) -> Ratings:
        self.ratings = super().rate(memory)
        return self.ratings


class Beliefs(NamedTuple):
    """Those of one decision, in the games of a batch that are still on."""

    slots: Ints
    first_of_hunt: Flags
    features: Features
    pools: Features
    shortfalls: Floats  # expected, after the best leg


def explore(agent: Candidate, played: Iterator[Decision], most: float, random: Random) -> Iterator[Beliefs]:
    """Watch up to `most` decisions, and change some of them to a leg that is nearly the best."""
    for games, state, actions in played:
        slots, tracks, (scores, features) = np.flatnonzero(games.counted), state.tracker.tracks, agent.ratings
        pools = tracks["now"]["pool"][slots].astype(np.float32)
        shortfalls = pools + KILL_BONUS - scores[slots].max(axis=1)
        yield Beliefs(slots, tracks["ticks"][slots] == 0, features[slots], pools, shortfalls)
        exploring = slots[random.random(len(slots)) < EXPLORING]
        scores[exploring] += random.gumbel(0, TEMPERATURE, (len(exploring), agent.rules.water))
        actions[:] = agent.actions_for(state.tracker, scores.argmax(axis=1))
        if (most := most - len(slots)) < 0:
            return


def lambda_returns(met: Iterator[Beliefs], shortfall: Shortfall) -> Features:
    """Rows of features, pool and return. A rating averages over the readings, so only surprises are passed back."""
    slots, first_of_hunt, features, pools, returns = map(np.concatenate, zip(*met, strict=True))
    with torch.no_grad():
        expected = shortfall(torch.from_numpy(features), torch.from_numpy(pools)).numpy()
    lambdas = 1 - 12 / np.clip(np.minimum(pools, expected), 60, 600)  # a longer hunt looks further
    surprises = np.zeros(slots.max() + 1)
    for row in reversed(range(len(slots))):
        returns[row] += lambdas[row] * surprises[slots[row]]
        surprises[slots[row]] = 0 if first_of_hunt[row] else returns[row] - expected[row]
    return np.column_stack([features, pools, returns]).astype(np.float32)


def play(rules: Rules, episodes: float, most: float, shortfall: Shortfall, random: Random) -> Features:
    seeds = seed_series(int(random.integers(2**62)), "fit lookahead", 0, max(1, round(episodes)))
    player = Player(Candidate(rules, shortfall.network()), rules)
    played = decisions(player, open_games(player, seeds))
    return lambda_returns(explore(player.model, played, most, random), shortfall)


def play_variant(shortfall: Shortfall, random: Random) -> Features:
    water = log_uniform(random, *((3, 40), (40, 500), (500, 2048))[random.choice(3, p=[0.2, 0.68, 0.12])])
    rules = rules_of(random_options(random, FITTED_MAPS[random.integers(len(FITTED_MAPS))], water))
    work = 60 + rules.water + 0.002 * rules.water**2 * (rules.target != "stationary")  # large maps get few legs
    legs = min(VARIANT_LEGS, VARIANT_WORK / work)
    return play(rules, legs / legs_per_hunt(rules) / (rules.hunts or 1), max(30, 3 * legs), shortfall, random)


def fit(shortfall: Shortfall, samples: torch.Tensor, rate: float, steps: int) -> float:
    optimiser = torch.optim.AdamW(shortfall.parameters(), rate, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.05, cycle_momentum=False)

    def loss_on(rows: torch.Tensor) -> torch.Tensor:
        """Each error counts against the smaller of the shortfall and the score, so that every task has a say."""
        pools, returns = rows[:, -2], rows[:, -1]
        expected = shortfall(rows[:, :-2], pools)
        scale = 10 + (expected * (1 - expected / (pools + KILL_BONUS))).detach()
        return torch.nn.functional.huber_loss(expected / scale, returns / scale, delta=0.3)

    for _ in range(steps):
        optimiser.zero_grad()
        loss_on(samples[torch.randint(len(samples), (512,))]).backward()
        optimiser.step()
        schedule.step()
    return loss_on(samples).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=16)
    parser.add_argument("--scale", type=float, default=1.0, help="of the number of games in a round")
    parser.add_argument("--steps", type=int, default=2500, help="of gradient descent in a round")
    parser.add_argument("--out", default=NETWORK_FILE)
    arguments = parser.parse_args()

    torch.manual_seed(1)
    torch.set_num_threads(1)
    random, shortfall = np.random.default_rng(1), Shortfall()
    kept: deque[Features] = deque(maxlen=ROUNDS_KEPT)
    for number in range(arguments.rounds):
        scale = arguments.scale * min(1, (number + 1) / ROUNDS_KEPT)
        samples = [
            play(task_rules(env_id), count * scale, np.inf, shortfall, random) for env_id, count in EPISODES.items()
        ]
        samples += [play_variant(shortfall, random) for _ in range(round(VARIANTS * scale))]
        kept.append(np.concatenate(samples))
        recent = np.concatenate(list(kept)[-(1 + number // 2) :])  # early returns go stale fast
        steps = arguments.steps * (6 if number == arguments.rounds - 1 else 1)
        loss = fit(shortfall, torch.from_numpy(recent), 0.01, steps)
        print(f"round {number + 1}: {len(kept[-1]):,} beliefs; loss {loss:.5f}", flush=True)

    stored = {name: array.astype(float).round(5).tolist() for name, array in shortfall.network()._asdict().items()}
    with replacing(arguments.out) as scratch:
        scratch.write_text(json.dumps({"version": NETWORK_VERSION, **stored}) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
