"""Profile the built-in memory models, three seeds each with the default settings, and put the results in the package.

    python scripts/shipped_profiles.py [--workers 3] [NAME ...]

A profile that the package holds is skipped, and one that runs/profiles holds in part goes on from there. To make one
again, delete its file in baselines/agents/shipped/profiles.
"""

import argparse
from pathlib import Path

import baselines
from baselines.experiments.profiling.results import REFERENCES

MODELS = ("gru", "delta", "transformer", "mingru", "stateless", "lstm", "lru")
# Each one's arguments of `baselines.profile`. The other sizes are for the plot of recall against the state's size.
PROFILES: dict[str, dict] = {model: {"memory": model} for model in MODELS} | {
    f"delta-{keys}": {"memory": "delta", "memory_options": {"keys": keys}, "questions": ["load"]} for keys in (8, 128)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(PROFILES)} (default: all)")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("runs/profiles"))
    given = parser.parse_args()
    if unknown := set(given.names) - PROFILES.keys():
        parser.error(f"unknown profiles: {', '.join(unknown)}")
    REFERENCES.mkdir(exist_ok=True)
    for name in given.names or PROFILES:
        if not (file := REFERENCES / f"{name}.json").exists():
            options = {"seeds": [1, 2, 3], "out": given.folder / name, "workers": given.workers}
            baselines.profile(**PROFILES[name], **options).save(file)
