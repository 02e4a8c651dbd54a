"""A record for a model: a learner, a memory model and its options.

A *kind* is the name that users and files give to a learner with a memory model, as in "ppo-gru". It becomes a
`ModelSpec` where it is read, and is text again only to be shown or stored.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from pursuit_env.errors import InputTypeError, InputValueError
from pursuit_env.game import checks

from .learners import LEARNERS, PPO, LearnerSpec


class BuiltInModel(NamedTuple):
    class_name: str  # in `baselines.memories`
    summary: str


MODELS = {
    "stateless": BuiltInModel("Stateless", "the inputs of a memory model, and no state"),
    "stack": BuiltInModel("FrameStack", "its last few inputs"),
    "lstm": BuiltInModel("Lstm", "an LSTM"),
    "gru": BuiltInModel("Gru", "a GRU"),
    "mingru": BuiltInModel("MinGru", "a minGRU"),
    "lru": BuiltInModel("Lru", "a linear recurrent unit"),
    "transformer": BuiltInModel("Transformer", "attention to a window of its past"),
    "delta": BuiltInModel("Delta", "a gated delta rule"),
    "mamba2": BuiltInModel("Mamba2", "a Mamba-2 block"),
}
# The options that a model gained after some files were stored, each with the value that those were trained with.
LATER_OPTIONS = {"delta": {"negative_eigenvalues": False}}
# What else a network may remember with: nothing, the exact belief as an input, or a user's class.
NO_MEMORY = "none"
EXACT_BELIEF = "belief"
CUSTOM = "custom"
STATELESS = "stateless"  # the control among the built-in models
MEMORIES = (NO_MEMORY, *MODELS)  # those that a user gives by name

# What privileged training may see.
CRITICS = ("state",)
AUXILIARIES = ("state", "belief")


class ClassLocation(NamedTuple):
    """Where a user's memory model is, and which version of it."""

    place: str  # "file.py:Class" or "module:Class"
    digest: str | None  # of its text. A class of an installed library has none

    @property
    def class_name(self) -> str:
        """The name within its module, which has dots if the class is nested."""
        return self.place.rpartition(":")[2]


# How a caller names a memory model: by its class, its location, or text such as "gru" or "file.py:Class".
ClassOrPlace = type | ClassLocation | str


@dataclass(frozen=True)
class ModelSpec:
    """Which network is trained, and by which learner."""

    learner: LearnerSpec = PPO
    memory: str = NO_MEMORY  # a name from MODELS, NO_MEMORY, EXACT_BELIEF or CUSTOM
    options: dict[str, Any] = field(default_factory=dict)  # the keyword arguments of the memory model
    location: ClassLocation | None = None  # of a CUSTOM memory model

    @staticmethod
    def of_kind(kind: str) -> "ModelSpec":
        """The built-in model that a name such as "ppo-gru" stands for."""
        built_in = [name for name, model in _BY_KIND.items() if model.memory != CUSTOM]
        return _BY_KIND[checks.one_of("agent", kind, built_in)]

    @staticmethod
    def from_stored(kind: str, place: str | None, digest: str | None, options: Mapping[str, Any]) -> "ModelSpec":
        """The model that a file describes."""
        if not isinstance(options, dict):
            raise InputTypeError(f"memory_options must be a dict, not {options!r}")
        if digest is not None and not (place and isinstance(digest, str) and _is_hexadecimal(digest)):
            raise InputValueError(f"source must be the digest of a memory model's files, not {digest!r}")
        if place is None:
            model = ModelSpec.of_kind(kind)
            later_options = LATER_OPTIONS.get(model.memory, {})
            missing = {name: value for name, value in later_options.items() if name not in options}
            return model.with_options(options | missing)
        if not isinstance(place, str):
            raise InputTypeError(f"memory must be the place of a class, not {place!r}")
        custom = [name for name, model in _BY_KIND.items() if model.memory == CUSTOM]
        learner = _BY_KIND[checks.one_of("agent", kind, custom)].learner
        return ModelSpec(learner, CUSTOM, options, ClassLocation(place, digest))

    def stored_memory(self) -> dict[str, Any]:
        """The fields in which a run's and a policy's files describe the memory model."""
        return {
            "memory": self.location.place if self.location else None,
            "source": self.location.digest if self.location else None,
            "memory_options": self.options,
        }

    def options_unlike(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """The memory options that are not at these defaults."""
        return {name: value for name, value in self.options.items() if name not in defaults or value != defaults[name]}

    def with_options(self, options: Mapping[str, Any]) -> Self:
        return dataclasses.replace(self, options=dict(options))

    def with_location(self, location: ClassLocation) -> Self:
        return dataclasses.replace(self, location=location)

    @property
    def has_memory_model(self) -> bool:
        return self.memory not in (NO_MEMORY, EXACT_BELIEF)

    @property
    def sees_exact_belief(self) -> bool:
        return self.memory == EXACT_BELIEF

    @property
    def kind(self) -> str:
        """The name that files store, such as "ppo-gru" or "filter-custom"."""
        return self._named(self.memory)

    @property
    def memory_name(self) -> str:
        """A built-in memory model's name, or that of a user's class."""
        return self.location.class_name.rpartition(".")[2] if self.location else self.memory

    @property
    def name(self) -> str:
        """The name that tables show, such as "ppo-gru" or "filter-Cell"."""
        return self._named(self.memory_name)

    def _named(self, memory: str) -> str:
        return self.learner.prefix if self.memory == NO_MEMORY else f"{self.learner.prefix}-{memory}"


def _is_hexadecimal(text: str) -> bool:
    return bool(text) and set(text) <= set("0123456789abcdef")


def _every_model() -> list[ModelSpec]:
    models = [ModelSpec(learner, NO_MEMORY) for learner in LEARNERS.values() if not learner.needs_memory_model]
    models.append(ModelSpec(PPO, EXACT_BELIEF))
    for learner in LEARNERS.values():
        models += [ModelSpec(learner, memory) for memory in (*MODELS, CUSTOM)]
    return models


_BY_KIND = {model.kind: model for model in _every_model()}

MEMORYLESS = "ppo"
BELIEF = "ppo-belief"
# The kinds that are the names of agents, each with its summary.
KINDS = {
    MEMORYLESS: "a trained policy with no memory",
    **{f"ppo-{name}": f"a trained policy with {model.summary}" for name, model in MODELS.items()},
    BELIEF: "a trained policy on the exact belief",
    "filter-gru": "a GRU that has learnt the belief, under CPFAMS's selection rule",
}
