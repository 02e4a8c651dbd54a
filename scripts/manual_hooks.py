"""Hooks for MkDocs. The built site gets a page for each file in examples/, and no interval breaks across lines."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files: Any, config: Any) -> None:
    for example in [*ROOT.glob("examples/**/*.py"), *ROOT.glob("examples/**/*.yml")]:
        name, language = example.relative_to(ROOT).as_posix(), "python" if example.suffix == ".py" else "yaml"
        page = f"# `{name}`\n\n````{language}\n{example.read_text(encoding='utf-8')}````\n"
        files.append(File.generated(config, f"{name}.md", content=page))


def on_page_markdown(markdown: str, **_: Any) -> str:
    return re.sub(r"\]\(\.\./((?:\.\./)*examples/[\w/]+\.(?:py|yml))\)", r"](\1.md)", markdown)


def on_page_content(html: str, **_: Any) -> str:
    number = r"[+−-]?[\d,]+(?:\.\d+)?"
    return re.sub(rf"(?<=[> ]){number} \[{number}, {number}\]", r'<span class="interval">\g<0></span>', html)
