"""Policies from `pursuit train`, as agents."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_env.game import checks
from pursuit_env.game.actions import named_square
from pursuit_env.game.arrays import Features, Ints
from pursuit_env.game.belief.posterior import Beliefs, belief_bytes, check_belief_fits
from pursuit_env.game.belief.tracker import Tracker
from pursuit_env.game.compiling.jit import Array, kernel
from pursuit_env.game.encoding.inputs import Inputs
from pursuit_env.game.rules import Rules
from pursuit_env.game.sea import Atlas, sea_of
from pursuit_env.tasks import TASKS, task_rules

from ..base import SHIPPED, Agent, AgentState, UnfitError
from .kinds import AUXILIARIES, BELIEF, has_memory_model, is_custom, learner_of
from .network import PolicyNetwork, width_for
from .policy_file import Training, read_policy, rules_summary


def shipped_files(kind: str, env_id: str) -> dict[int, Path]:
    """By training seed."""
    return dict(sorted((int(file.stem.split(".")[-1]), file) for file in SHIPPED.glob(f"{kind}.{env_id}.*.npz")))


def shipped_name(kind: str, auxiliary: str | None) -> str:
    return kind if auxiliary is None else f"{kind}+{checks.one_of('auxiliary', auxiliary, AUXILIARIES)}"


def _shipped(kind: str, auxiliary: str | None, rules: Rules, training_seed: int | None) -> Path:
    name = shipped_name(kind, auxiliary)
    tasks = [env_id for env_id in TASKS if shipped_files(name, env_id)]
    for env_id in tasks:
        if rules_summary(task_rules(env_id)) == rules_summary(rules):
            files = shipped_files(name, env_id)
            if training_seed is None:
                return files[min(files)]
            if len(files) == 1 and training_seed not in files:
                raise ValueError(
                    f"only seed {min(files)} of {name} ships its weights: baselines.references has the others' games"
                )
            return files[checks.whole_number("training_seed", training_seed, min(files), max(files))]
    raise UnfitError(
        f"no shipped {name} policy fits this game: they were trained on {', '.join(tasks) or 'no task'}, with no "
        f"option changed. Train one with `pursuit train --agent {kind}{f' --auxiliary {auxiliary}' * bool(auxiliary)}`"
    )


@kernel
def _name_cells(atlas: Atlas, tracks: Array, slots: Array, offsets: Array, actions: Array) -> None:
    for index, slot in enumerate(slots):
        sea = sea_of(atlas, slot)
        row, col = named_square(sea, tracks[slot].now.cell, offsets[index], True)
        actions[slot] = row * sea.nearest.shape[1] + col


class TrainedAgent(Agent):
    """Takes the likeliest action of a shipped policy, or of the one in the file `policy`.

    With `transfer`, a policy from a file may play other rules than it was trained on, on the same map. `memory` says
    where a user's memory model has moved to. `untrained` gives the same network new weights, as a probe's control.
    `auxiliary` picks the shipped policy that was trained with that loss.
    """

    def __init__(
        self,
        rules: Rules,
        kind: str | None = None,
        policy: str | os.PathLike[str] | None = None,
        training_seed: int | None = None,
        transfer: bool = False,
        memory: Any = None,
        untrained: bool = False,
        auxiliary: str | None = None,
    ) -> None:
        super().__init__(rules)
        if policy is not None and (training_seed, auxiliary) != (None, None):
            raise ValueError("training_seed and auxiliary pick a shipped policy: give them or policy, not both")
        self.policy = saved = read_policy(
            _shipped(str(kind), auxiliary, rules, training_seed) if policy is None else policy
        )
        self.name = saved.name
        if kind not in (None, saved.kind):
            raise ValueError(f"{str(policy)!r} holds a {self.name} policy, not a {kind} one")
        if memory is not None and not is_custom(saved.kind):
            raise ValueError(f"memory says where a memory model of your own is, and this {self.name} policy has none")
        caveats = [saved.privileges, "untrained" * checks.flag("untrained", untrained)]
        if differences := saved.differences(rules):
            if not checks.flag("transfer", transfer) or {"layout", "boats"} & set(differences):
                raise UnfitError(
                    f"the policy {str(policy)!r} does not fit this game: it was trained on {saved.env_id} "
                    f"with another {', '.join(differences)}. Give the env and options of its training"
                )
            caveats.append(f"trained with another {', '.join(differences)}")
        self.caveat = ", ".join(filter(None, caveats))
        self.needs_tables = self.keeps_belief = saved.kind == BELIEF
        if saved.kind == BELIEF:
            check_belief_fits(rules)
        self.network = PolicyNetwork(saved, width_for(saved.kind, rules), memory, untrained)
        self.has_memory = self.keeps_belief or self.network.state_floats > 0

    @property
    def training(self) -> Training:
        saved, network = self.policy, self.network
        return Training(
            steps=saved.steps,
            budget=saved.budget,
            parameters=network.parameters,
            state_floats=network.state_floats,
            seconds=saved.seconds,
            learner=learner_of(saved.kind),
            pretraining_steps=saved.pretraining_steps,
            tuned=saved.tuned,
        )

    def bytes_per_game(self) -> int:
        return 8192 + 32 * self.network.state_floats + belief_bytes(self.rules) * (self.policy.kind == BELIEF)

    def new_memory(self, tracker: Tracker) -> tuple[Inputs, Any]:
        beliefs = Beliefs(tracker) if self.policy.kind == BELIEF else None
        inputs = Inputs(tracker, last_move=has_memory_model(self.policy.kind), beliefs=beliefs)
        return inputs, self.network.memory.initial_state(tracker.size)

    def choose(self, memory: AgentState, views: Ints, actions: Ints) -> None:
        (inputs, state), tracks = memory.own, memory.tracker.tracks
        if inputs.beliefs is not None:
            inputs.beliefs.update()
        if len(slots := np.flatnonzero(tracks["active"])):
            logits = self.network.logits(inputs.encode(views)[slots], state, slots, tracks["new_episode"][slots])
            _name_cells(memory.tracker.atlas, tracks, slots, logits.argmax(1), actions)

    def memories(self, state: AgentState) -> Features:
        """[game, width]: the memory model's state after the last decision. Without such a model the width is 0."""
        return self.network.memory.flattened(state.own[1]).astype(np.float32)


def trained_agent(rules: Rules, **options: Any) -> Agent:
    """The agent of a shipped policy's `kind`, or of the file `policy`."""
    return TrainedAgent(rules, **options)
