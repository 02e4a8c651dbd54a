"""Reading what earlier releases stored in a policy or a checkpoint."""

from typing import Any

from .kinds import LATER_OPTIONS, ModelSpec

# The layers that versions 1 and 2 named otherwise.
_EARLIER_LAYERS = {"first": "layers.0", "second": "layers.1", "lstm": "memory.lstm"}

# The defaults of the built-in memory models up to version 3, which stored every option and did not say which were set.
_EARLIER_DEFAULTS = {
    "stack": {"frames": 8},
    "lstm": {"size": 64},
    "gru": {"size": 64},
    "mingru": {"size": 128, "embedding": 64},
    "lru": {"size": 64, "embedding": 64},
    "transformer": {"size": 64, "window": 32, "heads": 2, "layers": 1},
    "delta": {"keys": 32, "values": 32, "heads": 2, "embedding": 64},
}


def with_present_names(weights: dict[str, Any]) -> dict[str, Any]:
    """The weights of a file of version 1 or 2, with the names that their layers have now."""
    renamed = {}
    for name, array in weights.items():
        layer, dot, rest = name.partition(".")
        renamed[_EARLIER_LAYERS.get(layer, layer) + dot + rest] = array
    return renamed


def earlier_changed_options(model: ModelSpec) -> dict[str, Any]:
    """The memory options of a policy of version 1 to 3 that were not the defaults. A user's model has only those."""
    defaults = _EARLIER_DEFAULTS.get(model.memory, {}) | LATER_OPTIONS.get(model.memory, {})
    return model.options_unlike(defaults)
