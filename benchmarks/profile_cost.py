"""The processor time of one seed of a profile, against one seed of the suite memory-v0. Both include their tests.

    python benchmarks/profile_cost.py [--memory gru]

Both run whole, in this process, so it takes about 25 minutes. The peak memory is that of the profile, which runs first.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import baselines

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--memory", default="gru")
memory = parser.parse_args().memory

with tempfile.TemporaryDirectory() as folder:
    began = time.process_time()
    baselines.profile(memory, seeds=[1], out=Path(folder, "profile"), quiet=True)
    profiled, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"the profile {profiled - began:6,.0f} s, with a peak of {peak:,.0f} MB", flush=True)

    suite = baselines.suite("memory-v0")
    suite.evaluate([suite.train(memory=memory, seeds=[1], out=Path(folder, "suite"))])
    seconds = time.process_time() - profiled
    print(f"memory-v0   {seconds:6,.0f} s\nratio       {(profiled - began) / seconds:6.2f}")
