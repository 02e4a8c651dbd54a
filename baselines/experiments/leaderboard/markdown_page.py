"""What the leaderboard's two pages share."""

from pathlib import Path

from pursuit_env.files import replacing
from pursuit_env.version import __version__


def write_page(page: Path, title: str, command: str, parts: list[str]) -> None:
    """Write a page that begins by naming the command that made it."""
    origin = f"`{command}` writes this page, here with pursuit-env {__version__}. Brackets hold 95% intervals."
    with replacing(page) as scratch:
        scratch.write_text("\n\n".join([f"# {title}", origin, *parts]) + "\n", encoding="utf-8")
