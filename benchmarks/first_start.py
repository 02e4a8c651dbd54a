"""What compiling adds to a first start, in processor seconds.

    python benchmarks/first_start.py

A cold start has an empty cache of compiled code, and a warm one has the cache that the cold one left.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
FIRST_STEP = ["-c", "import gymnasium as g, pursuit_env; e = g.make('Pursuit-v0'); e.reset(seed=0); e.step(0)"]
WARM_RUNS, CEILING = 3, 8


def children_seconds() -> float:
    """Windows does not count the time of finished processes, so there it is the clock's."""
    return time.perf_counter() if sys.platform == "win32" else sum(os.times()[2:4])


def cold_and_warm() -> tuple[float, float]:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": str(HERE)}
        for _ in range(1 + WARM_RUNS):
            began = children_seconds()
            subprocess.run([sys.executable, *FIRST_STEP], cwd=folder, env=environment, check=True, capture_output=True)
            seconds.append(children_seconds() - began)
    return seconds[0], min(seconds[1:])


def main() -> None:
    cold, warm = cold_and_warm()
    missed = " MISSED" * (cold / warm > CEILING)
    print(f"Import, make and a first step: {cold:.1f} s cold and {warm:.1f} s warm.")
    print(f"That is {cold / warm:.1f}×, and the most allowed is {CEILING}×{missed}")


if __name__ == "__main__":
    main()
