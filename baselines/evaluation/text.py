"""The pieces of text that tables and pages share."""

import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

from .intervals import Interval


def percent(share: Interval) -> str:
    return f"{Interval(*(100 * value for value in share)):.1f}"


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines])


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()
