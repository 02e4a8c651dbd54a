"""Write the manual's page and picture for each task, from its env. A test checks that the pages are up to date.

python scripts/task_pages.py
"""

from pathlib import Path

import gymnasium as gym
from PIL import Image

from pursuit_env.files import replacing
from pursuit_env.tasks import TASKS

FOLDER = Path(__file__).parents[1] / "docs/reference/tasks"
_CAMPAIGN = (
    "A [campaign](../../guide/campaign.md) of `PursuitMurky-v0`'s hunts. A report, shown once, tells where a boat's "
    "next hunt starts. "
)
DESCRIPTIONS = {
    "Pursuit-v0": "The game of Daley's thesis. Its sensors are good, so it hardly needs memory: use it to see "
    "whether an algorithm learns at all.",
    "PursuitLarge-v0": "The thesis's second game, on a larger map with more fuel. It too hardly needs memory.",
    "PursuitNoisy-v0": "Readings miss, and contacts may be false. Memory helps to weigh several unreliable clues.",
    "PursuitMurky-v0": "The sensors reach only a few squares. Memory helps to search, by keeping track of where the "
    "target was not.",
    "PursuitIslands-v0": "`PursuitMurky-v0`'s sensors on a new map in every game, which the observation shows. "
    "A policy must carry over to maps that it has never seen.",
    "PursuitEvasive-v0": "The thesis's map, with [a target that listens and reacts](../evasive.md). It has no exact "
    "belief, and barely rewards memory.",
    "PursuitCampaign2-v0": _CAMPAIGN + "Two boats are the first test of long memory.",
    "PursuitCampaign4-v0": _CAMPAIGN + "With four boats, several reports must be held at once and kept apart.",
    "PursuitCampaign32-v0": _CAMPAIGN + "With 32 boats, a report may be needed hundreds of steps later.",
    "PursuitLoad-v0": _CAMPAIGN + "Each campaign puts from 2 to 128 boats to sea, so it tests how many reports a "
    "memory can hold. Set `at_sea` to one number to measure it at that load.",
    "PursuitEvidence-v0": "A [campaign](../../guide/campaign.md) of `PursuitMurky-v0`'s hunts, in which each report is "
    "rough. A boat gathers reports while the other is hunted, so it tests whether a memory can add up evidence.",
    "PursuitSwaps-v0": "A [campaign](../../guide/campaign.md) of `PursuitMurky-v0`'s hunts, in which three boats hide "
    "in four harbours. The two that wait may swap hideouts, so it tests whether a memory can track a changing state.",
}


def _space(space: gym.Space) -> str:
    assert isinstance(space, gym.spaces.MultiDiscrete)
    return f"`MultiDiscrete({space.nvec.tolist()})`" if len(space) < 20 else f"`MultiDiscrete` of {len(space)} entries"


def page(env_id: str) -> str:
    env = gym.make(env_id)
    rules = env.unwrapped.rules
    options = ", ".join(f"{name}={value!r}" for name, value in TASKS[env_id].items()).replace("'", '"')
    width = gym.make(env_id, observation="features").observation_space.shape[0]
    more = ""
    if rules.boats:
        more += ", then the boat and any report or swap" if rules.swaps else ", then the boat and any report"
    if rules.generated:
        more += ", then the map"
    sea = "A generated" if rules.generated else "The"
    attacker = "on the first water cell" if rules.start == "corner" else "anywhere on the water"
    start = "The target starts on any other water cell."
    end = "That terminates the episode."
    if rules.boats:
        boats = "the boats at sea" if rules.at_sea else f"{rules.boats} boats"
        drawn = "Each streak of hunts" if rules.streak else "Each hunt"
        start = f"{drawn} draws one of {boats}, and the target starts on that boat's hideout."
        end = f"The next hunt begins in the same step, and the episode terminates after {rules.hunts} hunts."
    is_ranked = f"# {env_id}\n" in (FOLDER.parents[1] / "leaderboard-tasks.md").read_text(encoding="utf-8")
    section = f"#{env_id.lower()}" if is_ranked else ""
    return f"""# {env_id}

![A game of {env_id} at its start](../../images/task-{env_id}.png)

{DESCRIPTIONS[env_id]}

| | |
| --- | --- |
| import | `gymnasium.make("pursuit_env:{env_id}")` |
| action space | `{env.action_space}` |
| observation space | {_space(env.observation_space)} |
| scores | [the leaderboard](../../leaderboard-tasks.md{section}) |

## Action space

An action is the destination of one leg, `row * {rules.cols} + col`, and land means the nearest water. The attacker
runs there blind, and then takes one reading. `actions="offset"` gives
[121 nearby squares](../environment.md#actions) instead.

## Observation space

By default it holds the attacker's row and column, the reading and the pool{more}.
`observation="features"` gives {width} floats instead, and there are [other kinds](../environment.md#observations).

## Rewards

The change in the pool: −1 a tick, −5 a reading, +3 for a visual and +2 for a sonar contact, +50 for a kill and −50 for
being sunk. The pool never ends below 0. A hunt's score is its final pool, which is its rewards plus
the fuel, {rules.fuel}.

## Starting state

{sea} map is {rules.rows}×{rules.cols}, with {rules.water} water cells. The attacker starts {attacker},
with a full pool. {start}

## Episode end

A hunt ends with a kill, a sinking or an empty pool. {end} Nothing is truncated.

## Arguments

It takes every [option of the rules](../rules.md#options). This id sets {f"`{options}`" if options else "none"}.

## Version history

- v0: the first. An id's games never change.
"""


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for env_id in TASKS:
        with replacing(FOLDER / f"{env_id}.md") as scratch:
            scratch.write_text(page(env_id), encoding="utf-8")
        env = gym.make(env_id, render_mode="rgb_array")
        env.reset(seed=1)
        with replacing(FOLDER.parents[1] / f"images/task-{env_id}.png") as scratch:
            Image.fromarray(env.render()).quantize(64).save(scratch, optimize=True)
