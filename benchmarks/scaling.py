"""Processor time and peak memory as the work grows, each case in a process of its own. Needs Linux.

python benchmarks/scaling.py
"""

import subprocess
import sys

CASES = {
    "nothing, after the imports and a first game": "pass",
    "100,000 games of CPFAMS": "baselines.evaluate('cpfams', games=100_000, seed=1)",
    "1,000,000 games of CPFAMS": "baselines.evaluate('cpfams', games=1_000_000, seed=1)",
    "make and reset on a generated 256×256 map": "gym.make('PursuitIslands-v0', size=256).reset(seed=0)",
    "make and reset on your own 256×256 map": "gym.make('Pursuit-v0', layout=('.' * 256 + '\\n') * 256).reset(seed=0)",
    "64 envs on generated 256×256 maps, 20 steps": (
        "envs = gym.make_vec('PursuitIslands-v0', 64, size=256); envs.reset(seed=0)\n"
        "for _ in range(20): envs.step(envs.action_space.sample())"
    ),
    **{
        f"CPFAMS in 8 campaigns of {hunts:,} hunts of {env_id}": (
            f"baselines.evaluate('cpfams', {env_id!r}, games={8 * hunts}, seed=1, env_options={{'hunts': {hunts}}})"
        )
        for env_id in ("PursuitLoad-v0", "PursuitEvidence-v0")
        for hunts in (1000, 10_000)
    },
}
PROGRAM = """
import resource, time, gymnasium as gym, baselines
baselines.evaluate('cpfams', games=1), baselines.evaluate('cpfams', 'PursuitEvidence-v0', games=1)
began = time.process_time()
{}
print(f"{{time.process_time() - began:.2f}} | {{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f}}")
"""


def measure(code: str) -> str:
    return subprocess.run(
        [sys.executable, "-c", PROGRAM.format(code)], check=True, capture_output=True, text=True
    ).stdout


measure(CASES["64 envs on generated 256×256 maps, 20 steps"])  # warms numba's cache
print("| work | seconds | the process's peak MB |\n| --- | --- | --- |")
for name, code in CASES.items():
    print(f"| {name} | {measure(code).strip()} |", flush=True)
