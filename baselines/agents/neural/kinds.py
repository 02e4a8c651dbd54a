"""The names of the trained policies."""

KINDS = {
    "ppo": "a trained policy with no memory",
    "ppo-lstm": "a trained policy with an LSTM",
    "ppo-belief": "a trained policy on the exact belief",
    "ppo-stack": "a trained policy that sees its last few inputs",
    "ppo-gru": "a trained policy with a GRU",
    "ppo-mingru": "a trained policy with a minGRU",
    "ppo-transformer": "a trained policy that attends to a window of its past",
}
MEMORYLESS, RECURRENT, BELIEF = "ppo", "ppo-lstm", "ppo-belief"
CUSTOM = "ppo-custom"  # the kind of a policy with a user's memory model
CRITICS, AUXILIARIES = ("state",), ("state", "belief")  # what privileged training may see

# The kind that each built-in memory model gives.
MEMORIES = {"none": MEMORYLESS} | {name: f"ppo-{name}" for name in ("stack", "lstm", "gru", "mingru", "transformer")}


def has_memory_model(kind: str) -> bool:
    return kind not in (MEMORYLESS, BELIEF)


def policy_name(kind: str, memory: str | None) -> str:
    """A user's policy is named after the class in `memory`, which is "file.py:Class" or "module:Class"."""
    return kind if memory is None else f"ppo-{memory.rpartition(':')[2].rpartition('.')[2]}"
