"""The infos: what they say of an ending, and a batch's step as a Gymnasium vector env's, with a mask for each key."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .game.arrays import Flags
from .game.batch import Step
from .game.leg import OUTCOMES
from .game.rules import Rules
from .game.stepping import HUNT_ENDED, WON

Infos = dict[str, Any]

INFOS = ("endings", "numeric")
_OUTCOME_NAMES = np.array(OUTCOMES, object)


def ending(rules: Rules, hunt: Any, episode: tuple[Any, Any, Any] | None) -> Infos:
    """The info of a hunt's score, outcome and lag, and of the episode's score, outcome and success if it ended too.

    The values may be one game's or a batch's. A single hunt has only the episode's keys.
    """
    info = {"score": episode[0], "outcome": episode[1], "is_success": episode[2]} if episode else {}
    return {"hunt_score": hunt[0], "hunt_outcome": hunt[1], "hunt_lag": hunt[2], **info} if rules.boats else info


def blank_info(rules: Rules) -> Infos:
    """What `infos="numeric"` gives while nothing ends."""
    return ending(rules, (0, 0, 0), (0.0 if rules.boats else 0, 0, False))


def ending_numbers(rules: Rules, step: Step) -> Infos:
    """Every key, blank in the slots where nothing ended."""
    episode = step.episode_scores, step.outcomes * step.terminated, step.won
    return ending(rules, (step.scores, step.outcomes, step.lags), episode)


def numeric_infos(numbers: Infos, envs: Flags, shown: Flags) -> Infos:
    """A blank info or `ending_numbers`, for these envs. The values are blank outside `shown`."""
    return {key: shown * values for key, values in numbers.items()} | {f"_{key}": envs.copy() for key in numbers}


def ending_infos(rules: Rules, step: Step) -> Infos:
    """Only the keys of what ended, with the outcomes' names."""
    if not step.endings:
        return {}
    flags, outcomes = step.flags, step.outcomes
    ended = flags[HUNT_ENDED]
    if len(ended) < 2048:
        names = _OUTCOME_NAMES[outcomes]
    else:  # no thread can share this work, so it pays to touch only the games that ended
        names, slots = np.empty(len(ended), object), ended.nonzero()[0]
        names[slots] = _OUTCOME_NAMES[outcomes[slots]]
    if rules.boats:
        masks = {"_hunt_score": ended, "_hunt_outcome": ended.copy(), "_hunt_lag": ended.copy()}
        hunt, ended = (step.scores, names, step.lags), step.terminated
        if not np.count_nonzero(ended):
            return ending(rules, hunt, None) | masks
        ended = ended.copy()
        infos = ending(rules, hunt, (step.episode_scores, _OUTCOME_NAMES[outcomes * ended], step.won)) | masks
    else:
        infos = ending(rules, None, (step.scores, names, flags[WON]))
    infos["_score"], infos["_outcome"], infos["_is_success"] = ended, ended.copy(), ended.copy()
    return infos


def _only(infos: Infos, envs: Flags) -> Infos:
    """The part of some infos that belongs to these envs."""
    part = {}
    for key, values in infos.items():
        if not key.startswith("_") and np.count_nonzero(mask := infos[f"_{key}"] & envs):
            part[key] = np.empty_like(values) if values.dtype == object else np.zeros_like(values)
            part[key][mask], part[f"_{key}"] = values[mask], mask
    return part


def final_infos(observations: Any, infos: Infos, ended: Flags) -> Infos:
    """Where the same-step mode puts the last observation and info of each episode that ended."""
    return {"final_obs": observations, "_final_obs": ended.copy(), "final_info": infos, "_final_info": ended.copy()}


def same_step_infos(rules: Rules, step: Step, finals: Sequence[Any]) -> Infos:
    infos, ended = ending_infos(rules, step), step.restarted
    if not len(finals):
        return infos
    others, infos = (_only(infos, ~ended), _only(infos, ended)) if rules.boats else ({}, infos)
    observations = np.empty(len(ended), object)
    observations[ended] = np.fromiter(finals, object, len(finals))
    return others | final_infos(observations, infos, ended)
