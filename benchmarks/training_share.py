"""What `pursuit train` reaches with its defaults, and the share of its processor time that the env takes.

python benchmarks/training_share.py
"""

import csv
import tempfile
import time

import baselines
from baselines.agents.neural.agent import TrainedAgent
from baselines.training.config import TrainingConfig
from baselines.training.runs import Run

with tempfile.TemporaryDirectory() as folder:
    Run(f"{folder}/warm-up", TrainingConfig(steps=1), [1]).train()  # imports and compiles, off the clock
    run, began = Run(f"{folder}/run", TrainingConfig(), [1]), time.process_time()
    run.train()
    seconds = time.process_time() - began
    with (run.seed_folder(1) / "curve.csv").open() as file:
        env_seconds = sum(float(row["env_seconds"]) for row in csv.DictReader(file))
    learned = baselines.evaluate(TrainedAgent(run.plan.rules, policy=run.seed_folder(1)), run.plan.env_id)

print(f"{run.plan.last_step:,} steps in {seconds:.1f} s, of which the SB3 env took {env_seconds / seconds:.1%}")
print(learned)
print(baselines.compare(learned, baselines.evaluate("cpfams", run.plan.env_id)))
