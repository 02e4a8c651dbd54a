"""Choose mean-of-cloud's noise: the one with the best mean score over the four fixed-map tasks, off the test set.

python scripts/tune_noise.py
"""

import numpy as np

import baselines

TASKS = ("Pursuit-v0", "PursuitLarge-v0", "PursuitNoisy-v0", "PursuitMurky-v0")
TUNING_SEED, GAMES = 1, 4000

print("noise", *TASKS, "mean", sep="\t")
for noise in 0.25, 0.5, 0.75, 1.0, 1.5, 2.0:
    scores = [
        baselines.evaluate(
            "mean-of-cloud", task, games=GAMES, seed=TUNING_SEED, agent_options={"noise": noise}
        ).score.mean
        for task in TASKS
    ]
    print(noise, *(f"{score:.1f}" for score in [*scores, np.mean(scores)]), sep="\t", flush=True)
