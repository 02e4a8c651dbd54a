"""A trained policy as plain arrays in an .npz file. Reading one runs no code."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_env.game.jit import Array
from pursuit_env.game.rules import Rules

from .inputs import KINDS

FORMAT = 1
MAX_BYTES = 64 << 20
POLICY_NAME = "policy.npz"


def rules_summary(rules: Rules) -> dict[str, Any]:
    """The options that a policy was trained for, but for the range of maps: a test uses others on purpose."""
    options = {name: value for name, value in vars(rules).items() if name not in ("map_seeds", "character")}
    rows, cols, water, land = (options.pop(name) for name in ("rows", "cols", "water", "fixed_map"))
    summary = {"layout": [rows, cols, water, None if land is None else zlib.crc32(land)], **options}
    return json.loads(json.dumps(summary))


@dataclass(frozen=True, eq=False)
class SavedPolicy:
    kind: str
    env_id: str
    rules: dict[str, Any]
    seed: int
    steps: int
    weights: dict[str, Array]  # named as in torch
    curve: Array  # rows of steps so far, and the mean score of the training games that ended since the row before

    def differences(self, rules: Rules) -> list[str]:
        """The options in which these rules differ from those of its training."""
        summary = rules_summary(rules)
        return [name for name, value in self.rules.items() if summary.get(name) != value]

    def to_bytes(self) -> bytes:
        about = {
            "format": FORMAT,
            **{name: getattr(self, name) for name in ("kind", "env_id", "rules", "seed", "steps")},
        }
        arrays: dict[str, Any] = {name: array.astype(np.float16) for name, array in self.weights.items()}
        file = io.BytesIO()
        np.savez_compressed(file, about=json.dumps(about), curve=self.curve.astype(np.float32), **arrays)
        return file.getvalue()


def read_policy(path: str | os.PathLike[str]) -> SavedPolicy:
    """The policy in a file, or in the folder of one training seed."""
    file = Path(path) / POLICY_NAME if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise FileNotFoundError(f"the policy file {str(file)!r} does not exist")
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
        with np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        about = dict(json.loads(str(arrays.pop("about"))))
        if (found := about.pop("format")) != FORMAT:
            raise ValueError(f"it has format {found!r}, and this version reads format {FORMAT}")
        curve = arrays.pop("curve")
        policy = SavedPolicy(
            **about, curve=curve, weights={name: array.astype(float) for name, array in arrays.items()}
        )
        if policy.kind not in KINDS or not isinstance(policy.rules, dict):
            raise ValueError("its description is damaged")
        if not all(np.isfinite(array).all() for array in policy.weights.values()):
            raise ValueError("some of its weights are not finite")
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, TypeError, ValueError) as error:
        raise ValueError(f"cannot read {str(file)!r} as a policy from `pursuit train`: {error}") from None
    return policy
