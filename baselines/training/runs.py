"""Starting a training run, or going on with one."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pursuit_env.extras import needs_extra
from pursuit_env.game import checks
from pursuit_env.game.maps import BUILT_IN, GENERATED, map_text
from pursuit_env.tasks import task_rules

from ..agents.neural.run_folder import RunFolder
from ..evaluation.playing.workers import Workers, open_workers
from .config import TrainingConfig, chosen_model
from .folders import Run, checked_seeds, locked, new_folder

_OF_THE_MAP = ("layout", "keep_largest_pool")
_MERGED = ("env_options", "settings", "memory_options")


def _with_map_inside(options: dict[str, Any]) -> dict[str, Any]:
    """A map file is read now, so that the run does not depend on it later."""
    layout = options.get("layout", GENERATED)
    if isinstance(layout, str) and layout in (*BUILT_IN, GENERATED):
        return options
    return options | {
        "layout": map_text(
            task_rules("Pursuit-v0", **{name: options[name] for name in options.keys() & _OF_THE_MAP}).land
        )
    }


def _resumed(folder: Path, given: dict[str, Any], seeds: list[int]) -> Run:
    run = Run.open(folder, given.get("memory"))
    given = given | {name: getattr(run.config, name) | given[name] for name in given.keys() & _MERGED}
    kept = [name for name in given if name != "steps"]
    config = run.config
    if all(given[name] == getattr(config, name) for name in given.keys() & {"agent", "memory"}):
        config = dataclasses.replace(config, **given)
        kept = [name for name in kept if getattr(config, name) != getattr(run.config, name)]
    else:
        kept = ["memory" if config.memory else "agent"]
    if kept:
        raise ValueError(
            f"a resumed run keeps its {kept[0]}, {getattr(run.config, kept[0])}: only steps and seeds change"
        )
    return Run(folder, config, dict.fromkeys(run.seeds + seeds))


def _check_free(folder: Path) -> None:
    if RunFolder(folder).holds_a_run:
        raise ValueError(f"{str(folder)!r} holds a run already: resume it, or give another folder")
    if not RunFolder(folder).is_free:
        raise ValueError(f"{str(folder)!r} is in use: give a new or empty folder")


def checked_folder(out: Any) -> Path:
    if not isinstance(out, str | os.PathLike):
        raise TypeError(f"a run's folder must be a path, not {out!r}")
    if not os.fspath(out).strip():
        raise ValueError("the name of a run's folder is empty: for the current folder, give '.'")
    return Path(out).expanduser()


def train(
    env_id: str | None = None,
    *,
    memory: str | type | None = None,
    steps: int | None = None,
    seeds: Iterable[int] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    agent: str | None = None,
    memory_options: Mapping[str, Any] | None = None,
    critic: str | None = None,
    auxiliary: str | None = None,
    env_options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    workers: int | str | Workers = 1,
    tensorboard: bool = False,
    progress: Callable[[Run, int, float | None], Any] | None = None,
    callback: Callable[[dict[str, float]], Any] | None = None,
) -> Path:
    """Train a policy with PPO, and give the run's folder, which `evaluate` and every command take as an agent.

    Args:
        env_id: "Pursuit-v0" by default.
        memory: "none", which is the default, or a built-in model, such as "gru"; or a torch module's class,
            "file.py:Class" or "module:Class", with the interface in docs/guide/memory-model.md.
        steps: For each seed; a million by default.
        seeds: [1] by default.
        out: By default a new folder in runs/.
        resume: Go on with the run in `out`. `steps` may lengthen it and `seeds` add to it; all else must be as it was.
        agent: A kind of policy, such as "ppo-belief", in place of `memory`.
        memory_options: Keyword arguments of the memory model.
        critic: "state" shows the value network the hidden state.
        auxiliary: "state" or "belief" teaches the network to predict the target's square, or the exact belief.
        settings: PPO's, such as {"n_steps": 64}.
        workers: The number of processes, or the address of a Dask scheduler. Each trains a seed at a time.
        progress: Called at the start and after each stage, with the run, all seeds' steps, and the latest score.
        callback: Called in this process with each rollout's row of `curve.csv`, as a dict that also has the "seed".
    """
    from ..agents.neural.classes import check_not_importing
    from .stages import check_trainable

    check_not_importing()
    given: dict[str, Any] = {"env_id": env_id, "steps": steps, "critic": critic, "auxiliary": auxiliary}
    for name, options in zip(_MERGED, (env_options, settings, memory_options), strict=True):
        if not isinstance(options, Mapping | None):
            raise TypeError(f"{name} must be a dict, not {options!r}")
        given[name] = dict(options) if options else None
    if env_options:
        given["env_options"] = _with_map_inside(given["env_options"])
    given = {name: value for name, value in given.items() if value is not None} | chosen_model(agent, memory)
    seeds, folder = [] if seeds is None else checked_seeds(seeds), None if out is None else checked_folder(out)
    if not (callback is None or callable(callback)):
        raise TypeError(f"callback must be a function that takes a row of the curve, not {callback!r}")
    if checks.flag("tensorboard", tensorboard):
        with needs_extra("train"):
            import tensorboard as _  # noqa: F401
    if checks.flag("resume", resume):
        if folder is None:
            raise ValueError("resume goes on with the run in the folder `out`: give that too")
        config = _resumed(folder, given, seeds).config
    else:
        config = TrainingConfig(**given)
        if folder is not None:
            _check_free(folder)
    check_trainable(config, device)
    with open_workers(workers) as pool:
        folder = folder or new_folder(f"{config.name}-{config.env_id.rpartition(':')[2].replace('/', '-')}")
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):  # another training may have come and gone since the checks above
            if not resume:
                _check_free(folder)
            run = _resumed(folder, given, seeds) if resume else Run(folder, config, seeds or [1])
            report = progress or (lambda *_: None)
            report(run, 0, None)
            try:
                for seed, done, rows in run.train(pool, device):
                    if tensorboard:
                        run.log_to_tensorboard(seed, rows)
                    if callback:
                        for row in rows:
                            callback(row | {"seed": seed, "steps": int(row["steps"])})
                    report(run, done, rows[-1]["score"])
            except KeyboardInterrupt:
                with suppress(ValueError):  # a damaged policy that was yet to be rebuilt
                    run.draw({})
                raise
            run.draw({})
    return folder
