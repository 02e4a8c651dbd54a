"""Fix the zero of the profile's question "tracking": the bits that `stateless` loses, as the mean of three seeds.

python scripts/freeze_profile.py [--workers 3]
"""

import argparse
import json
from pathlib import Path

from baselines.agents.neural.run_folder import RunFolder
from baselines.evaluation.protocol import results_of
from baselines.experiments.profiling.kept import evaluation_of
from baselines.experiments.profiling.questions import QUESTIONS
from baselines.experiments.profiling.running import profile_suite
from baselines.experiments.suites.suite import PROFILE, scale_file
from pursuit_env import __version__

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("runs/profiles/stateless"))
    given = parser.parse_args()
    if scale_file(PROFILE).exists():
        raise SystemExit(f"{PROFILE} is frozen. Another zero needs another name")
    suite, question = profile_suite(), QUESTIONS["tracking"]
    begun = RunFolder(given.folder / question.env_id).holds_a_run
    suite.train(memory="stateless", tasks=[question.env_id], out=given.folder, resume=begun, workers=given.workers)
    networks = [each.player.model.network for each in suite.finished_runs(given.folder, question.env_id)]
    (result,) = results_of([evaluation_of(question, None, networks, share=1)], given.workers)
    by_seed = result.measures["lost"].sum(0) / result.measures["decisions"].sum()
    about = {"version": __version__, "at 0": "stateless", "bits by seed": by_seed.tolist(), "bits": by_seed.mean()}
    scale_file(PROFILE).write_text(json.dumps(about, indent=2) + "\n")
