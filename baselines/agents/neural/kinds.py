"""The names of trained agents. A *kind* is a learner's prefix and a memory model's name, as in "ppo-gru"."""

from typing import NamedTuple


class Model(NamedTuple):
    name: str  # of its class in `baselines.memories`
    summary: str


MODELS = {
    "stateless": Model("Stateless", "the inputs of a memory model, and no state"),
    "stack": Model("FrameStack", "its last few inputs"),
    "lstm": Model("Lstm", "an LSTM"),
    "gru": Model("Gru", "a GRU"),
    "mingru": Model("MinGru", "a minGRU"),
    "lru": Model("Lru", "a linear recurrent unit"),
    "transformer": Model("Transformer", "attention to a window of its past"),
    "delta": Model("Delta", "a gated delta rule"),
}
MEMORIES = ("none", *MODELS)
LEARNERS = {"ppo": "ppo", "belief": "filter"}  # and the prefix of each one's kinds
MEMORYLESS, BELIEF = "ppo", "ppo-belief"
CRITICS, AUXILIARIES = ("state",), ("state", "belief")  # what privileged training may see
# The kinds that are the names of agents.
KINDS = {
    MEMORYLESS: "a trained policy with no memory",
    **{f"ppo-{name}": f"a trained policy with {model.summary}" for name, model in MODELS.items()},
    BELIEF: "a trained policy on the exact belief",
    "filter-gru": "a GRU that has learnt the belief, under CPFAMS's selection rule",
}
ALL_KINDS = (MEMORYLESS, BELIEF, *(f"{prefix}-{name}" for prefix in LEARNERS.values() for name in (*MODELS, "custom")))


def kind_of(learner: str, model: str) -> str:
    """`model` is one of MEMORIES, or "custom" for a user's."""
    return LEARNERS[learner] + f"-{model}" * (model != "none")


def learner_of(kind: str) -> str:
    return next(learner for learner, prefix in LEARNERS.items() if prefix == kind.partition("-")[0])


def model_of(kind: str) -> str:
    return kind.partition("-")[2]


def is_custom(kind: str) -> bool:
    return model_of(kind) == "custom"


def has_memory_model(kind: str) -> bool:
    return kind not in (MEMORYLESS, BELIEF)


def policy_name(kind: str, memory: str | None) -> str:
    """A user's policy is named after the class in `memory`, which is "file.py:Class" or "module:Class"."""
    return kind if memory is None else kind.replace("custom", memory.rpartition(":")[2].rpartition(".")[2])
