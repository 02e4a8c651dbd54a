"""The leaderboard's first page. Its scores are stored in the package, so it plays no game."""

from pathlib import Path
from urllib.parse import quote

from ..suites.catalogue import find_benchmark
from .markdown_page import write_page
from .questions import levels_section, profile_section


def tasks_page_beside(page: Path) -> Path:
    """Where the second page goes."""
    return page.with_stem(f"{page.stem}-tasks")


def write_front_page(page: Path, command: str) -> None:
    """Write the references' scores on the profile and on memory-v1, with their pictures."""
    second = quote(tasks_page_beside(page).name)
    parts = [
        f"[A second page]({second}) has every agent on every task, and the older suite `memory-v0`.",
        *profile_section(page),
        *levels_section(page, find_benchmark("memory-v1")),
    ]
    write_page(page, "Leaderboard", command, parts)
