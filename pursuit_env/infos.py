"""The infos: their keys, and a batch's step as those of a Gymnasium vector env, where each key has a mask, `_key`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .game.arrays import Flags, Ints
from .game.batch import Step
from .game.leg import OUTCOMES
from .game.rules import Rules
from .game.stepping import HUNT_ENDED, SECOND_MASK, TERMINATED, THIRD_MASK, WON

Infos = dict[str, Any]

INFOS = ("endings", "numeric")
_OUTCOME_NAMES = np.array(OUTCOMES, object)


def blank_info(rules: Rules) -> Infos:
    """What `infos="numeric"` gives while nothing ends."""
    if rules.boats:
        return {"hunt_score": 0, "hunt_outcome": 0, "hunt_lag": 0, "score": 0.0, "outcome": 0, "is_success": False}
    return {"score": 0, "outcome": 0, "is_success": False}


def numeric_infos(rules: Rules, step: Step | None, envs: Flags, shown: Flags | None = None) -> Infos:
    """Every key, for these envs. The values are blank after a reset, and outside `shown`."""
    values = {key: np.full(len(envs), blank) for key, blank in blank_info(rules).items()}
    if step is not None and step[0]:
        _, _, _, _, flags, scores, outcomes, lags, means = step
        given: Infos = {"score": scores, "outcome": outcomes * flags[TERMINATED], "is_success": flags[WON]}
        if rules.boats:
            given.update(hunt_score=scores, hunt_outcome=outcomes, hunt_lag=lags, score=means)
        for key, column in values.items():
            np.copyto(column, given[key], where=envs if shown is None else shown)
    return values | {f"_{key}": envs.copy() for key in values}


def numeric_finals(rules: Rules, step: Step | None, finals: Any, ended: Flags) -> Infos:
    """What the same-step mode adds to numeric infos. `finals` has a row for every env."""
    infos = numeric_infos(rules, step, ended)
    return {"final_obs": finals, "_final_obs": ended.copy(), "final_info": infos, "_final_info": ended.copy()}


def _outcome_names(outcomes: Ints, flags: Flags) -> NDArray[np.object_]:
    if len(outcomes) < 2048:
        return _OUTCOME_NAMES.take(outcomes)
    # No thread can share this work, so in a large batch it pays to touch only the games that ended.
    names, ended = np.empty(len(outcomes), object), flags[HUNT_ENDED].nonzero()[0]
    names[ended] = _OUTCOME_NAMES.take(outcomes.take(ended))
    return names


def hunt_infos(step: Step) -> Infos:
    """Of a step in which some single hunt ended."""
    _, _, _, _, flags, scores, outcomes, _, _ = step
    return {
        "score": scores,
        "_score": flags[HUNT_ENDED],
        "outcome": _outcome_names(outcomes, flags),
        "_outcome": flags[SECOND_MASK],
        "is_success": flags[WON],
        "_is_success": flags[THIRD_MASK],
    }


def campaign_infos(step: Step) -> Infos:
    """Of a step in which some campaign's hunt ended."""
    _, _, _, _, flags, scores, outcomes, lags, means = step
    infos: Infos = {
        "hunt_score": scores,
        "_hunt_score": flags[HUNT_ENDED],
        "hunt_outcome": _outcome_names(outcomes, flags),
        "_hunt_outcome": flags[SECOND_MASK],
        "hunt_lag": lags,
        "_hunt_lag": flags[THIRD_MASK],
    }
    if len(ended := flags[TERMINATED].nonzero()[0]):
        names = np.empty(len(outcomes), object)
        names[ended] = infos["hunt_outcome"][ended]
        for key, values in ("score", means), ("outcome", names), ("is_success", flags[WON]):
            infos[key], infos[f"_{key}"] = values, flags[TERMINATED].copy()
    return infos


def _only(infos: Infos, envs: Flags) -> Infos:
    """The part of some infos that belongs to these envs."""
    part = {}
    for key, values in infos.items():
        if not key.startswith("_") and np.count_nonzero(mask := infos[f"_{key}"] & envs):
            part[key] = np.empty_like(values) if values.dtype == object else np.zeros_like(values)
            part[key][mask], part[f"_{key}"] = values[mask], mask
    return part


def same_step_infos(infos: Infos, finals: Sequence[Any], ended: Flags, rules: Rules) -> Infos:
    """Where an episode ended, the step's info and its last observation move to `final_info` and `final_obs`."""
    if not len(finals):
        return infos
    others, infos = (_only(infos, ~ended), _only(infos, ended)) if rules.boats else ({}, infos)
    observations = np.empty(len(ended), object)
    observations[ended] = np.fromiter(finals, object, len(finals))
    return others | {"final_obs": observations, "_final_obs": ended, "final_info": infos, "_final_info": ended.copy()}
