"""The pieces of text that tables and pages share. A user's words stay words in each format."""

import json
import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..statistics.intervals import Interval

_LATEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": "{`}",
    '"': r"\texttt{\char34}",
}  # fmt: skip
# pdflatex reads accented Latin letters, but not these.
_SYMBOLS = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ϵ": "epsilon", "ζ": "zeta", "η": "eta",
    "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "µ": "mu", "ν": "nu", "ξ": "xi", "π": "pi",
    "ρ": "rho", "σ": "sigma", "τ": "tau", "υ": "upsilon", "φ": "varphi", "ϕ": "phi", "χ": "chi", "ψ": "psi",
    "ω": "omega", "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma",
    "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega", "×": "times", "±": "pm", "≤": "le", "≥": "ge", "≈": "approx", "∞": "infty",
    "→": "to",
}  # fmt: skip
_LATEX |= {letter: f"$\\{name}$" for letter, name in _SYMBOLS.items()} | {"−": "$-$"}


def percent(share: Interval, sign: str = "") -> str:
    return f"{Interval(*(100 * value for value in share)):{sign}.1f}"


def plain_value(value: Any) -> Any:
    """For JSON: numpy's values as Python's, and paths and the like as text."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def setting_text(value: Any) -> str:
    """A setting as a file spells it, without quotes."""
    plain = plain_value(value) if isinstance(value, str | os.PathLike) else None
    return json.dumps(value, ensure_ascii=False, default=plain_value) if plain is None else plain


def short_text(value: Any, width: int = 32) -> str:
    text = " ".join(("default" if value is None else setting_text(value)).split())
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-width // 2 + 1 :]}"


def one_line(text: str) -> str:
    """With line breaks and terminal codes spelt out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def as_text(value: str) -> str:
    """For a CSV's cell, kept from being read as a formula by a spreadsheet."""
    return f"'{value}" if value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else value


def as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(text))


def as_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(letter, letter) for letter in one_line(text)))


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines])


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """So many columns to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join([*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])]).rstrip()
        for row in rows
    )


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()
