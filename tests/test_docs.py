import re

import gymnasium as gym
import pytest
from common import ROOT

from baselines.agents.registry import AGENTS
from baselines.cli import COMMANDS
from pursuit_env.game.rules import DEFAULTS
from pursuit_env.tasks import TASKS

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if "```python" in text])
def test_the_code_on_a_page_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    registered, names = set(gym.registry), {"__name__": "page"}
    for block in re.findall(r"```python\n(.*?)```", TEXTS[name], re.DOTALL):
        exec(compile(block, name, "exec"), names)
    for env_id in set(gym.registry) - registered:
        del gym.registry[env_id]


@pytest.mark.parametrize("name", PAGES)
def test_the_links_on_a_page_lead_somewhere(name):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[name]):
        target = PAGES[name].parent / (path or name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_everything_public_is_documented():
    assert [name for name in [*TASKS, *DEFAULTS] if f"`{name}`" not in TEXTS["rules.md"]] == []
    assert [name for name in AGENTS if f"`{name}`" not in TEXTS["agents.md"]] == []
    assert [name for name in COMMANDS if f"pursuit {name}" not in TEXTS["README.md"]] == []
    assert [name for name in PAGES if f"docs/{name}" not in TEXTS["README.md"]] == ["README.md"]
