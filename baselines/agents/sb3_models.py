"""Models of stable-baselines3 and sb3-contrib, cut down to what `predict` needs."""

import copy
import inspect
import os
import pickle
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_env.extras import needs_extra

_FOR_TRAINING = ("env", "replay_buffer", "rollout_buffer", "_vec_normalize_env", "_logger", "_episode_storage")
_HOW = (
    "Give them as the agent's option normalize=, which takes the file that VecNormalize.save wrote, "
    "or apply them in evaluate's wrap="
)


class Normalised:
    """A model behind the frozen statistics of a `VecNormalize`."""

    def __init__(self, model: Any, statistics: Any) -> None:
        self.model, self.observation_space, self.action_space = model, model.observation_space, model.action_space
        self._moments = copy.deepcopy(statistics.obs_rms) if statistics.norm_obs else None
        self._clip, self._epsilon = statistics.clip_obs, statistics.epsilon

    def _scaled(self, values: Any, moments: Any) -> Any:
        if moments is None:
            return values
        if isinstance(moments, dict):
            return {key: self._scaled(part, moments.get(key)) for key, part in values.items()}
        if np.shape(values)[-moments.mean.ndim :] != moments.mean.shape:
            raise ValueError(f"normalize= is for observations of shape {moments.mean.shape}, which these do not have")
        scaled = (values - moments.mean) / np.sqrt(moments.var + self._epsilon)
        return scaled.clip(-self._clip, self._clip).astype(np.float32)

    def predict(self, observation: Any, *arguments: Any, **options: Any) -> Any:
        return self.model.predict(self._scaled(observation, self._moments), *arguments, **options)


def takes_masks(model: Any) -> bool:
    return (
        "action_masks"
        in inspect.signature((model.model if isinstance(model, Normalised) else model).predict).parameters
    )


def normalised(model: Any, statistics: Any) -> Normalised:
    """`statistics` is a VecNormalize, or its file. That is a pickle, so reading it runs its code."""
    if isinstance(statistics, str | os.PathLike):
        with needs_extra("train"), open(statistics, "rb") as file:
            try:
                statistics = pickle.load(file)
            except (pickle.UnpicklingError, EOFError, ValueError, IndexError) as error:
                raise ValueError(f"normalize={file.name!r} is not a file that VecNormalize saved: {error}") from None
    if "norm_obs" not in getattr(statistics, "__dict__", {}):
        raise TypeError(f"normalize must be a VecNormalize or its file, not {type(statistics).__name__}")
    return Normalised(model, statistics)


def read_zip(path: Path, has_statistics: bool) -> Any:
    """The policy alone, which spares knowing the algorithm. SB3 unpickles, so this runs the file's code."""
    with needs_extra("train"):
        from stable_baselines3.common.save_util import load_from_zip_file
    try:
        data: Any
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        make, options = data["policy_class"], data["policy_kwargs"]
        schedule = {"lr_schedule": lambda _: 0.0} if "lr_schedule" in inspect.signature(make).parameters else {}
        policy = make(data["observation_space"], data["action_space"], **schedule, **options)
        policy.load_state_dict(parameters["policy"])
    except (KeyError, TypeError, ValueError, RuntimeError, pickle.UnpicklingError, zipfile.BadZipFile) as error:
        raise ValueError(f"{str(path)!r} is not a model that stable-baselines3 saved: {error}") from None
    if not has_statistics:
        _check_unnormalised(str(path), data)
    return policy


def _check_unnormalised(name: str, data: dict[str, Any]) -> None:
    """Only a model behind VecNormalize has original observations. It may still have scaled its rewards alone."""
    if data.get("_last_original_obs") is None:
        return
    space, seen = data["observation_space"], data["_last_obs"]
    parts = [(space[key], seen[key]) for key in seen] if isinstance(seen, dict) else [(space, seen)]
    boxes = [(part, values) for part, values in parts if hasattr(part, "low")]
    if any(((values < part.low) | (values > part.high)).any() for part, values in boxes):
        raise ValueError(f"{name!r} was trained behind VecNormalize, and cannot play without its statistics. {_HOW}")
    if any(part.low.min() < 0 for part, _ in boxes):  # scaled observations could hide inside this space
        warnings.warn(f"{name!r} was trained behind VecNormalize, and may need its statistics. {_HOW}", stacklevel=2)


def for_playing(model: Any, has_statistics: bool) -> Any:
    """An algorithm without its env, buffers and logger, which are large or cannot travel. Anything else as it is."""
    if not hasattr(type(model), "get_vec_normalize_env"):
        return model
    light, statistics = copy.copy(model), model.get_vec_normalize_env()
    vars(light).update({name: None for name in _FOR_TRAINING if name in vars(light)})
    if statistics is None and not has_statistics:
        _check_unnormalised(type(model).__name__, vars(model))
    if has_statistics or statistics is None or not statistics.norm_obs:
        return light
    warnings.warn("this model was trained behind VecNormalize, so it plays with those statistics", stacklevel=2)
    return Normalised(light, statistics)
