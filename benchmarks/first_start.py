"""What compiling adds to a first start, in processor seconds.

    python benchmarks/first_start.py [--against CHECKOUT]

A cold start has an empty cache of compiled code, and a warm one has the cache that the cold one left.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
FIRST_STEP = ["-c", "import gymnasium as g, pursuit_env; e = g.make('Pursuit-v0'); e.reset(seed=0); e.step(0)"]
FIRST_BENCHMARK = ["-m", "baselines", "benchmark", "--games", "16"]
WARM_RUNS = 3


def children_seconds() -> float:
    """Windows does not count the time of finished processes, so there it is the clock's."""
    return time.perf_counter() if sys.platform == "win32" else sum(os.times()[2:4])


def cold_and_warm(checkout: Path, arguments: list[str]) -> tuple[float, float]:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": str(checkout.resolve())}
        for _ in range(1 + WARM_RUNS):
            began = children_seconds()
            subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
            seconds.append(children_seconds() - began)
    return seconds[0], min(seconds[1:])


def print_row(name: str, ours: float, peer_name: str, peer: float, ceiling: float) -> None:
    missed = " MISSED" * (ours / peer > ceiling)
    print(f"| {name} | {ours:.1f} | {peer_name} | {peer:.1f} | {ours / peer:.2f}× | {ceiling:g}×{missed} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="a checkout of the release 96ea72d")
    against = parser.parse_args().against
    if against and not (against / "pursuit_env").is_dir():
        parser.error(f"{against} holds no pursuit_env folder")
    print("| ours | seconds | peer | seconds | ratio | at most |\n|" + " --- |" * 6)
    cold, warm = cold_and_warm(HERE, FIRST_STEP)
    print_row("import, make and a first step, cold", cold, "warm", warm, 8)
    if against:
        ours, theirs = (cold_and_warm(checkout, FIRST_BENCHMARK) for checkout in (HERE, against))
        print_row("the first benchmark's compiling", ours[0] - ours[1], "that release's", theirs[0] - theirs[1], 0.65)


if __name__ == "__main__":
    main()
