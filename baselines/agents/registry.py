"""The agents' names."""

import inspect
from typing import Any, NamedTuple

from pursuit_env.game import checks
from pursuit_env.game.rules import Rules
from pursuit_env.tasks import base_env

from .base import Agent, load


class Entry(NamedTuple):
    factory: str  # "module:callable" in this folder. It takes the rules, then options by keyword.
    summary: str
    presets: dict[str, Any] = {}  # noqa: RUF012


AGENTS = {
    "random": Entry("simple:RandomAgent", "uniform random actions"),
    "reflex": Entry("simple:ReflexAgent", "no memory: steps towards a contact, or patrols"),
    "cpfams": Entry("filters.agent:FilterAgent", "Daley's particle filter, heading for the closest top bracket"),
    "cpfams-tuned": Entry("filters.recipe_file:tuned_cpfams", "cpfams with brackets found by PEGASUS"),
    "perceptron": Entry("filters.agent:FilterAgent", "that filter, a perceptron's pick", {"selection": "perceptron"}),
    "closest-best": Entry(
        "filters.agent:FilterAgent", "that filter, the closest top count", {"selection": "closest-best"}
    ),
    "random-best": Entry("filters.agent:FilterAgent", "that filter, any top count", {"selection": "random-best"}),
    "mean-of-cloud": Entry(
        "filters.agent:FilterAgent",
        "Bererton's weighted filter, heading for its mean",
        {"filter": "sir", "selection": "mean"},
    ),
    "exact-map": Entry("planners.agents:ExactMap", "the exact belief, heading for its likeliest cell on arrival"),
    "lookahead": Entry("planners.agents:Lookahead", "the exact belief, and the leg with the best expected score"),
    "pomcp": Entry("planners.agents:Pomcp", "Silver and Veness's tree search from the exact belief"),
    "ppo": Entry("neural.agent:TrainedAgent", "a trained policy with no memory", {"kind": "ppo"}),
    "ppo-lstm": Entry("neural.agent:TrainedAgent", "a trained policy with an LSTM", {"kind": "ppo-lstm"}),
    "ppo-belief": Entry("neural.agent:TrainedAgent", "a trained policy on the exact belief", {"kind": "ppo-belief"}),
    "oracle": Entry("planners.oracle:Oracle", "cheats: sees the target and its waypoint, and intercepts it"),
}


def build(name: str, rules: Rules, /, seed: int | None = 0, **options: Any) -> Agent:
    """A named agent for some rules. Raises UnfitError if it cannot play them."""
    entry = AGENTS[checks.one_of("agent", name, AGENTS)]
    factory = load(entry.factory)
    _, *parameters = inspect.signature(factory).parameters.values()
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        for option in options:
            checks.one_of(f"{name} option", option, [parameter.name for parameter in parameters])
    agent: Agent = factory(rules, **(entry.presets | options))
    agent.name, agent.options = name, options
    agent.reseed(seed)
    return agent


def make(name: str, env: Any, seed: int | None = 0, **options: Any) -> Agent:
    """A named agent with stable-baselines3's `predict`. It takes only the public rules from `env`.

    `env` is a single, vector or SB3 env with the default observation and actions; `oracle` needs "state".
    """
    base = base_env(env)
    agent = build(name, base.rules, seed, **options)
    if (base.observation_kind, base.action_kind) != (agent.observation, "cell"):
        raise ValueError(
            f"{name} plays on observation={agent.observation!r} and actions='cell', but this env has "
            f"observation={base.observation_kind!r} and actions={base.action_kind!r}"
        )
    return agent
