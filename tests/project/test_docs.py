import re
import runpy

import gymnasium as gym
import pytest
from common import ROOT

import baselines
import pursuit_env
from baselines.agents.registry import AGENTS
from baselines.cli import COMMANDS
from pursuit_env.game.rules import DEFAULTS
from pursuit_env.tasks import TASKS

PAGES = {page.name: page for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if "```python" in text])
def test_the_code_on_a_page_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    registered, names = set(gym.registry), {"__name__": "page"}
    for block in re.findall(r"```python.*?\n(.*?)```", TEXTS[name], re.DOTALL):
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
    public = {f"{package.__name__}.{name}" for package in (baselines, pursuit_env) for name in package.__all__}
    assert public - set(re.findall(r"::: (\S+)", TEXTS["api.md"])) == {"pursuit_env.__version__"}
    linked = TEXTS["index.md"] + TEXTS["rules.md"]
    assert [name for name in PAGES if f"{name})" not in linked] == [
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "README.md",
        "index.md",
    ]


def test_each_tasks_page_is_up_to_date():
    page = runpy.run_path(str(ROOT / "scripts/task_pages.py"))["page"]
    assert [env_id for env_id in TASKS if TEXTS[f"{env_id}.md"] != page(env_id)] == []


def test_the_readmes_figures_are_the_leaderboards():
    table = re.search(r"^\| agent \|.*?\n\n", TEXTS["README.md"], re.MULTILINE | re.DOTALL)[0]
    header, _, *rows = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in table.strip().split("\n"))
    sections = dict(re.findall(r"^### (\S+)\n(.*?)(?=^##)", TEXTS["leaderboard-tasks.md"], re.MULTILINE | re.DOTALL))
    assert len(rows) > 3
    for column, env_id in list(enumerate(header))[2:]:
        scores = dict(re.findall(r"^\| `(\S+)`[^|]*\| ([\d.]+) ", sections[env_id], re.MULTILINE))
        assert [row[column] for row in rows] == [scores.get(row[0], "") for row in rows], env_id
    prose = re.sub(r"```.*?```|Python 3\.\d+", "", TEXTS["README.md"].replace(table, ""), flags=re.DOTALL)
    assert re.findall(r"\d+\.\d+", prose) == []  # a figure outside the table would need a check of its own


def test_the_version_is_the_one_to_cite():
    assert f"version: {pursuit_env.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"version = {{{pursuit_env.__version__}}}" in TEXTS["README.md"]
