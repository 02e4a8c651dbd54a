"""The suites that users can name. A suite never changes: other tasks, budgets or references get another name."""

import dataclasses
import json

from pursuit_env.game import checks

from .levels import LevelSuite
from .suite import Suite, scale_file

CEILING = "lookahead"
SUITES = {
    suite.name: suite
    for suite in [
        Suite(
            "memory-v0",
            {
                "PursuitNoisy-v0": 3_000_000,
                "PursuitMurky-v0": 4_000_000,
                "PursuitIslands-v0": 5_000_000,
                "PursuitCampaign2-v0": 8_000_000,
                "PursuitCampaign4-v0": 8_000_000,
            },
            floor="ppo",
        ),
        LevelSuite(
            "memory-v1",
            {
                "PursuitNoisy-v0": 3_000_000,
                "PursuitCampaign2-v0": 8_000_000,
                "PursuitLoad-v0": 6_000_000,
                "PursuitEvidence-v0": 6_000_000,
            },
        ),
    ]
}


def suite(name: str = "memory-v0") -> Suite:
    """A suite, with `train` and `evaluate`."""
    chosen = SUITES[checks.one_of("suite", name, SUITES)]
    return dataclasses.replace(
        chosen, budgets=dict(chosen.budgets), scale=json.loads(scale_file(name).read_bytes())["scale"]
    )
