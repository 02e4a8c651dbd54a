"""Compare a planner with `exact-map` and `cpfams` on random options and maps that its network was not fitted on.

    python scripts/check_lookahead.py

It fails if the planner is measurably worse anywhere: if a paired 95% interval lies wholly below 0.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from random_tasks import (
    FITTED_MAPS,
    UNSEEN_MAPS,
    Options,
    legs_per_hunt,
    random_options,
    rules_of,
)

import baselines
from baselines.evaluation.reports.tables import Column, Table
from pursuit_env.game.belief.posterior import MAX_BELIEF_CELLS

RIVALS = ("exact-map", "cpfams")
FEWEST_HUNTS, MOST_HUNTS = 24, 1000
COLUMNS = [
    Column("map", "map"),
    Column("options", "options"),
    Column("hunts", "hunts", ","),
    Column("score", "score", ",.1f"),
    *(Column(rival, f"minus {rival}", "+,.1f") for rival in RIVALS),
]


def random_tasks(count: int, most_water: int, seed: int) -> Iterator[tuple[str, Options]]:
    """The kinds of map take turns, and their sizes rise evenly on a log scale."""
    random, makers = np.random.default_rng([seed, count]), FITTED_MAPS + UNSEEN_MAPS
    for number, water in enumerate(np.geomspace(4, most_water, count).round().astype(int).tolist()):
        make_map = makers[number % len(makers)]
        yield make_map.__name__, random_options(random, make_map, water)


def described(options: Options) -> str:
    sensors = "range {sonar_range}, {detection:g} - {detection_decay:g}d, false {false_contact:g}".format(**options)
    extras = ["no collisions"] * (not options["collisions"]) + ["reports"] * ("boats" in options)
    return ", ".join([f"fuel {options['fuel']}", options["target"], sensors, *extras])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--agent", default="lookahead")
    parser.add_argument("--tasks", type=int, default=60)
    parser.add_argument("--water", type=int, default=MAX_BELIEF_CELLS, help="cells of the largest map")
    parser.add_argument("--seconds", type=float, default=1.0, help="about what lookahead may take on each task")
    parser.add_argument("--seed", type=int, default=0, help="of the tasks and of their hunts")
    arguments = parser.parse_args()

    rows = []
    for kind, options in random_tasks(arguments.tasks, arguments.water, arguments.seed):
        rules = rules_of(options)
        hunts = 1e6 * arguments.seconds / (60 + rules.water) / legs_per_hunt(rules)  # a leg's microseconds, roughly
        hunts = int(np.clip(hunts, FEWEST_HUNTS, MOST_HUNTS))
        ours, *theirs = (
            baselines.evaluate(agent, games=hunts, seed=arguments.seed, env_options=options)
            for agent in (arguments.agent, *RIVALS)
        )
        task = {"map": f"{kind}, {rules.water}", "options": described(options), "hunts": len(ours.scores)}
        rows.append(task | {"score": ours.score.mean} | {other.agent: ours.minus(other) for other in theirs})

    better, worse = (dict.fromkeys(RIVALS, 0) for _ in range(2))
    for row in rows:
        for rival in RIVALS:
            better[rival] += row[rival].low > 0
            worse[rival] += row[rival].high < 0
    notes = [f"Against {rival}: better in {better[rival]}, worse in {worse[rival]}." for rival in RIVALS]
    print(Table(f"{arguments.agent} on {len(rows)} random tasks", COLUMNS, rows, notes))
    if any(worse.values()):
        raise SystemExit(f"{arguments.agent} is measurably worse on some task")


if __name__ == "__main__":
    main()
