"""Fit the function with which `lookahead` values a belief, by approximate policy iteration. It needs torch.

    python scripts/fit_lookahead.py

Each round plays the agent on the registered tasks and on random options, then fits its network to λ-returns.
"""

import argparse
import json
from collections import deque

import numba
import numpy as np
import torch

from baselines.agents.planners.agents import NETWORK_FILE, NETWORK_VERSION, Lookahead
from baselines.agents.planners.lookahead import UNRATED
from baselines.agents.planners.value_network import (
    FEATURES,
    MASS,
    MAX_STAKE,
    NEGLIGIBLE,
    SUMS,
    UNITS,
    ValueNetwork,
    add_cell,
    describe_belief,
    describe_rules,
)
from pursuit_env.files import replacing
from pursuit_env.game.batch import Batch
from pursuit_env.game.leg import KILL_BONUS, RUNNING
from pursuit_env.game.random_streams import seed_series
from pursuit_env.game.routes import route_length
from pursuit_env.game.sea import sea_of
from pursuit_env.game.stepping import SKIP
from pursuit_env.tasks import task_rules

GAMES = {
    "Pursuit-v0": 700,
    "PursuitLarge-v0": 200,
    "PursuitNoisy-v0": 400,
    "PursuitMurky-v0": 220,
    "PursuitIslands-v0": 180,
}
VARIANTS, VARIANT_CELLS = 12, 2000  # a variant plays about so many water cells' worth of games
LAMBDA, EXPLORING, TEMPERATURE = 0.8, 0.2, 1.0
ROUNDS_KEPT = 6
# The first round's guess, by feature: more pool is good; distance, breadth and an alerted target are bad.
GUESS = {5: -0.1, 8: 1.1, 11: -0.25, 13: -0.7}


class Value(torch.nn.Module):
    """`expected_score`, in torch."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = torch.nn.Linear(FEATURES, UNITS), torch.nn.Linear(UNITS, UNITS)
        self.last = torch.nn.Linear(UNITS + FEATURES, 1)
        with torch.no_grad():
            self.last.weight.zero_()
            self.last.bias.fill_(1.6)
            for feature, weight in GUESS.items():
                self.last.weight[0, UNITS + feature] = weight

    def forward(self, features: torch.Tensor, pools: torch.Tensor) -> torch.Tensor:
        softsign = torch.nn.functional.softsign
        units = softsign(self.second(softsign(self.first(features))))
        return (pools + KILL_BONUS) * self.last(torch.cat([units, features], 1))[:, 0].sigmoid()

    def network(self) -> ValueNetwork:
        layers = self.first, self.second, self.last
        first, second, last = (torch.vstack([layer.weight.T, layer.bias]).detach().numpy().copy() for layer in layers)
        return ValueNetwork(first, second, last[:, 0].copy())


@numba.njit(_nrt=False)  # no reference counts, like the functions that it calls
def describe(records, atlas, tracks, probabilities, all_sums, features):
    """The features of each slot's belief as it stands."""
    for slot in range(len(tracks)):
        sea, now, sums = sea_of(atlas, slot), tracks[slot].now, all_sums[slot]
        here = sea.cells[now.cell]
        for cell, there in enumerate(sea.cells):
            if probabilities[slot, cell] > NEGLIGIBLE:
                distance = route_length(sea, cell, now.cell)
                add_cell(sums, probabilities[slot, cell], distance, there.row - here.row, there.col - here.col)
        if sums[MASS] > 0:
            describe_rules(records[0], features[slot])
            describe_belief(records[0], sums, now.pool, now.clock, now.alerted, features[slot])


def random_rules(random: np.random.Generator):
    size = int(random.choice([6, 10, 14, 18, 22, 28]))
    return task_rules(
        "PursuitIslands-v0",
        size=size,
        land=random.uniform(0.1, 0.4),
        fuel=int(random.integers(40, MAX_STAKE + 1)),
        target="stationary" if random.random() < 0.25 else "roaming",
        sonar_range=int(random.choice([0, 1, 2, 3, 4, 6, 8, 12])),
        detection=float(np.clip(random.uniform(-0.1, 1.7), 0, 1)),
        detection_decay=random.choice([0, 0.03, 0.06, 0.1, 0.2]),
        false_contact=max(0.0, random.uniform(-0.5, 0.6)),
        collisions=bool(random.random() < 0.8),
    )


def play(rules, seeds, value: Value, random: np.random.Generator):
    """The features, pool and λ-return of every belief met, and the games' mean score."""
    agent, network, size = Lookahead(rules), value.network(), len(seeds)
    batch = Batch(rules, size, when_over=SKIP)
    batch.start(np.arange(size), seeds)
    memory, views, legs = agent.begin(seeds), batch.views(), []
    tracker = memory.tracker
    while (active := batch.games["outcome"] == RUNNING).any():
        tracker.update(views, np.zeros(size, np.bool_), active)
        ratings = agent.rate(memory, network)
        noise = random.gumbel(0, TEMPERATURE, ratings.shape) * (random.random((size, 1)) < EXPLORING)
        cells = np.where(ratings == UNRATED, -np.inf, ratings + noise).argmax(axis=1)
        features = np.zeros((size, FEATURES), np.float32)
        describe(
            tracker.record, tracker.atlas, tracker.tracks, memory.own.probabilities(), np.zeros((size, SUMS)), features
        )
        pools = tracker.tracks["now"]["pool"].astype(np.float32)
        legs.append((active, features, pools, ratings.max(axis=1), cells == ratings.argmax(axis=1)))
        views = batch.step(agent.actions_for(tracker, cells))[1]

    # A rating already averages over the readings, so only the next belief's surprise is passed back.
    samples, surprise = [], np.zeros(size)
    for active, features, pools, best, greedy in reversed(legs):
        returns = best + LAMBDA * greedy * surprise
        with torch.no_grad():
            surprise = (returns - value(torch.from_numpy(features), torch.from_numpy(pools)).numpy()) * active
        samples.append(np.column_stack([features, pools, returns])[active])
    return np.concatenate(samples).astype(np.float32), batch.games["pool"].mean()


def fit(value: Value, samples: torch.Tensor, rate: float, steps: int) -> float:
    optimiser = torch.optim.AdamW(value.parameters(), rate, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)

    def loss_on(rows: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.huber_loss(value(rows[:, :-2], rows[:, -2]), rows[:, -1], delta=8.0)

    for _ in range(steps):
        optimiser.zero_grad()
        loss_on(samples[torch.randint(len(samples), (512,))]).backward()
        optimiser.step()
        schedule.step()
    return loss_on(samples).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--scale", type=float, default=1.0, help="of the number of games in a round")
    parser.add_argument("--steps", type=int, default=1500, help="of gradient descent in a round")
    parser.add_argument("--out", default=NETWORK_FILE)
    arguments = parser.parse_args()

    torch.manual_seed(1)
    torch.set_num_threads(1)
    random, value, kept, played = np.random.default_rng(1), Value(), deque(maxlen=ROUNDS_KEPT), 0
    for number in range(arguments.rounds):
        tasks = [(task_rules(env_id), games) for env_id, games in GAMES.items()]
        variants = [random_rules(random) for _ in range(VARIANTS)]
        tasks += [(rules, min(40, VARIANT_CELLS // rules.water)) for rules in variants]
        results = []
        for rules, games in tasks:
            games = max(1, round(games * arguments.scale * min(1, (number + 1) / ROUNDS_KEPT)))
            results.append(play(rules, seed_series(1, "fit lookahead", played, games), value, random))
            played += games
        kept.append(np.concatenate([samples for samples, _ in results]))
        recent = list(kept)[-(1 + number // 2) :]  # early returns go stale fast
        steps = arguments.steps * (5 if number == arguments.rounds - 1 else 1)
        loss = fit(value, torch.from_numpy(np.concatenate(recent)), 0.01, steps)
        scores = ", ".join(f"{score:.1f}" for _, score in results[: len(GAMES)])
        print(f"round {number + 1}: scores while exploring {scores}; loss {loss:.2f}", flush=True)

    stored = {name: array.astype(float).round(5).tolist() for name, array in value.network()._asdict().items()}
    with replacing(arguments.out) as scratch:
        scratch.write_text(json.dumps({"version": NETWORK_VERSION, **stored}) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
