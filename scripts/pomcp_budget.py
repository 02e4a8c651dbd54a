"""Plot pomcp's score against its budget of simulations.

python scripts/pomcp_budget.py
"""

import argparse

import numpy as np

import baselines
from baselines.evaluation.reports.plots import figure

CANDIDATES = {8: "8 candidates (the default)", 64: "64 candidates"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--env", default="Pursuit-v0")
parser.add_argument("--games", type=int, default=1000)
parser.add_argument("--budgets", type=int, nargs="+", default=[8, 32, 128, 512, 2048, 8192])
parser.add_argument("--out", default="docs/images/pomcp-budget.png")
arguments = parser.parse_args()

baselines.evaluate("pomcp", arguments.env, games=1)  # so that compiling is not timed
print("candidates", "simulations", "score", "seconds per 100 games", sep="\t")
with figure(arguments.out) as (axes,):
    for candidates, label in CANDIDATES.items():
        # With fewer simulations than candidates, the search would only try the first few.
        budgets, scores = [budget for budget in arguments.budgets if budget >= candidates], []
        for budget in budgets:
            options = {"simulations": budget, "candidates": candidates}
            result = baselines.evaluate("pomcp", arguments.env, games=arguments.games, agent_options=options)
            scores.append(result.score)
            seconds = 100 * result.decision_seconds / arguments.games
            print(candidates, budget, f"{result.score:.1f}", f"{seconds:.2f}", sep="\t", flush=True)
        mean, low, high = np.reshape(scores, (-1, 3)).T
        axes.plot(budgets, mean, marker="o", label=label)
        axes.fill_between(budgets, low, high, alpha=0.15)
    lookahead = baselines.evaluate("lookahead", arguments.env, games=arguments.games)
    axes.axhline(lookahead.score.mean, color="black", linestyle="--", linewidth=1, label="lookahead")
    axes.set_xscale("log")
    axes.set_xticks(arguments.budgets, [f"{budget:,}" for budget in arguments.budgets])
    axes.minorticks_off()
    axes.set(xlabel="simulations for each leg", ylabel="mean score, with 95% interval")
    axes.set_title(f"pomcp on {arguments.env}, {arguments.games:,} games")
    axes.legend(loc="center left")
