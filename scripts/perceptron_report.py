"""How well the perceptron predicts kills on the test set, and what its training is worth in play."""

import argparse

import numpy as np

import baselines
from baselines.agents.filters.perceptron import DISTANCE_SCALE
from baselines.agents.filters.recipe_file import read_recipe
from baselines.cli.output import check_writable
from baselines.evaluation.reports.plots import figure
from baselines.evaluation.statistics.intervals import interval
from baselines.training.tuning.perceptron import Legs, play_logged, untrained_weights
from pursuit_env.game.compiling.jit import Array
from pursuit_env.tasks import task_rules

FEWEST_LEGS = 100  # for a point of a plot
UNTRAINED_SEEDS = range(1, 6)


def print_accuracy(name: str, legs: Legs) -> None:
    rate = legs.killed.mean()
    print(f"{name}: {len(legs.killed):,} legs, kill rate {rate:.3f}, mean prediction {legs.predicted.mean():.3f}")
    for predictor, probability in ("perceptron", legs.predicted), ("base rate", rate):
        log_loss = -np.log(np.where(legs.killed, probability, 1 - probability)).mean()
        print(f"  {predictor}: log loss {log_loss:.4f}, Brier score {((probability - legs.killed) ** 2).mean():.4f}")


def plot_groups(axes, legs: Legs, groups: Array, places: Array, label: str, predictions: bool = False) -> None:
    """Each group's hit rate and its 95% interval, at the mean of the group's places."""
    members = [groups == group for group, size in enumerate(np.bincount(groups)) if size >= FEWEST_LEGS]
    if not members:
        return
    x = [places[member].mean() for member in members]
    rate, low, high = np.array([interval(legs.killed[member]) for member in members]).T
    bars = axes.errorbar(x, rate, np.abs([rate - low, high - rate]), fmt="o", markersize=4, label=label)
    if predictions:
        axes.plot(x, [legs.predicted[member].mean() for member in members], color=bars[0].get_color())


def plot_hit_rate(path: str, legs: Legs) -> None:
    with figure(path, cols=2, sharey=True) as panels:
        for index, origin in enumerate(["attacker", "estimate"]):
            cells = legs.inputs[:, index] * DISTANCE_SCALE
            plot_groups(panels[index], legs, np.rint(cells).astype(int), cells, origin, predictions=True)
            panels[index].set(xlabel=f"cells from the {origin} to the destination")
        panels[0].set(ylabel="kills a leg (dots), and predicted (line)")


def plot_calibration(path: str, logs: dict[str, Legs]) -> None:
    with figure(path) as (axes,):
        for name, legs in logs.items():
            plot_groups(axes, legs, (legs.predicted / 0.05).astype(int), legs.predicted, name)
        axes.axline((0, 0), slope=1, color="grey", linewidth=1, label="perfect")
        axes.set(xlabel="predicted probability of a kill", ylabel="kills a leg")
        axes.legend()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="Pursuit-v0")
    parser.add_argument("--games", type=int, default=10_000)
    parser.add_argument("--recipe", metavar="FILE", help="from `pursuit train` (default: the shipped one)")
    parser.add_argument("--plots", metavar="FOLDER", help="write the two plots here")
    arguments = parser.parse_args(argv)
    if arguments.plots:
        check_writable("--plots", f"{arguments.plots}/perceptron-hit-rate.png")
    options = read_recipe(arguments.recipe)[1] if arguments.recipe else {}

    def evaluate(agent: str, **agent_options: object) -> baselines.Result:
        return baselines.evaluate(agent, arguments.env, games=arguments.games, agent_options=agent_options)

    trained = evaluate("perceptron", **options)
    rules, hunts = task_rules(arguments.env), ("benchmark", 0, arguments.games)
    logs = {
        "first candidate taken": play_logged(rules, options | {"threshold": 0}, *hunts)[0],
        "the agent's own choices": play_logged(rules, options, *hunts)[0],
    }
    for name, legs in logs.items():
        print_accuracy(name, legs)

    print(f"trained: score {trained.score:.1f}, wins {trained.win_rate.mean:.1%}")
    variants = {
        "untrained weights": [options | {"weights": untrained_weights(seed)} for seed in UNTRAINED_SEEDS],
        "first candidate taken": [options | {"threshold": 0}],
        "SIR filter": [options | {"filter": "sir"}],
    }
    rivals = {name: [evaluate("perceptron", **each) for each in listed] for name, listed in variants.items()}
    rivals["straight to the estimate"] = [evaluate("cpfams", selection="mean")]
    for name, results in rivals.items():
        scores = ", ".join(f"{result.score.mean:.1f}" for result in results)
        print(f"{name}: score {scores}; minus trained {baselines.compare(results, trained).score:+.1f}")

    if arguments.plots:
        plot_hit_rate(f"{arguments.plots}/perceptron-hit-rate.png", logs["first candidate taken"])
        plot_calibration(f"{arguments.plots}/perceptron-calibration.png", logs)


if __name__ == "__main__":
    main()
