"""Programs that were written against release 96ea72d keep working, with the same results."""

import hashlib
import importlib
import re

import pytest
from common import ROOT

import baselines
from pursuit_env.tasks import SINGLE_HUNTS

# The first 100 games of the test set on each id. tests/test_agents.py has all of CPFAMS's.
GOLDEN = {
    "random": "be35696a a3a3736d 6aaac4a7 46b9bc98 cfb04c09 15562d77",
    "reflex": "a841e097 045a4ca1 db6b43d6 126eff89 14884ef0 f9c4d4a9",
    "cpfams-tuned": "c8df1bee 8191d2a9 cd0d9eea 9c5232aa f5942e53 2194d2d9",
    "perceptron": "55ff4ce5 a96998c5 1bd746b0 7b3dcf8e a1803f47 25530be4",
    "closest-best": "7bbe0e95 659f9a0e f818b7a0 11ef2c26 d7535812 6d7ba23b",
    "random-best": "c0f6ce4a c6c46820 b7b17855 c2ffe614 d51b31e7 9b8f1969",
    "mean-of-cloud": "049f9a3a 54839b86 c4dd0c05 11d57de8 9acfc238 1f4cb884",
    "exact-map": "df288f41 aa71f6b3 0201eb38 a354d80e 415dd962 0ebe688b",
    "oracle": "e0a064a7 6c82cd39 a3b0c695 3a5955e7 af834d56 e0a064a7",
}


@pytest.mark.parametrize("name", GOLDEN)
def test_an_agents_games_on_the_test_set_are_as_they_were(name):
    for env_id, digest in zip(SINGLE_HUNTS, GOLDEN[name].split(), strict=True):
        result = baselines.evaluate(name, env_id, games=100)
        games = tuple(column.tolist() for column in (result.seeds, result.scores, result.outcomes, result.steps))
        assert hashlib.sha256(repr(games).encode()).hexdigest()[:8] == digest, env_id


def test_the_imports_of_released_examples_work(tmp_path):
    from baselines.benchmark.intervals import mean_interval
    from baselines.benchmark.plots import figure
    from baselines.benchmark.workers import open_workers
    from baselines.learning.pegasus import pegasus

    assert pegasus is baselines.pegasus and mean_interval([3, 5], [1, 1]).mean == 3
    with open_workers(1) as workers, figure(tmp_path / "a.png", 1, 2) as panels:
        assert (dict(workers.run(abs, [(-2,)])), len(panels)) == ({0: 2}, 2)


def test_examples_import_public_names_only():
    public = {"baselines", "baselines.fleet", "pursuit_env", "pursuit_env.fleet", "pursuit_env.jax", "pursuit_env.sb3"}
    for example in ROOT.glob("examples/**/*.py"):
        imports = r"^ *(?:from|import) ((?:baselines|pursuit_env)[\w.]*)(?: import (.*))?"
        for module, names in re.findall(imports, example.read_text(encoding="utf-8"), re.MULTILINE):
            assert module in public, example
            for name in re.findall(r"\w+", names):
                assert f"{module}.{name}" in public or name in importlib.import_module(module).__all__, example
