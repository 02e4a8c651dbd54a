import re

from common import ROOT

import baselines
from baselines.cli import main
from baselines.evaluation.playing.store import Store
from baselines.evaluation.references import read_references
from baselines.experiments.leaderboard.tasks_page import write_tasks_page

TASK = "PursuitMurky-v0"


def test_the_leaderboard_agrees_with_evaluate_and_resumes(tmp_path, monkeypatch, capsys):
    page = tmp_path / "board.md"
    words = ["leaderboard", f"--envs={TASK}", "--agents=cpfams,ppo,ppo-lstm,oracle", "--games=200"]
    assert main(words) == 2
    assert "give --out" in capsys.readouterr().err
    words += [f"--out={page}", f"--cache={tmp_path}"]
    assert main(words) == 0
    text = page.read_text(encoding="utf-8")
    stored = baselines.references(TASK, 200)
    controls = [stored[name] for name in ("ppo", "ppo-stateless") if name in stored]
    gaps = [baselines.compare(stored["ppo-lstm"], control).score for control in controls]
    headroom, _, same_learner = text.partition("The *headroom*")[::-1]
    assert f"| {min(gaps):+.1f} |" in headroom
    assert f"| {gaps[1]:+.1f} |" in same_learner if "ppo-stateless" in stored else "same-learner" not in text
    assert f"| `cpfams` | {baselines.evaluate('cpfams', TASK, games=200).score:.1f} |" in text
    assert "`oracle` (cheats)" in text
    assert list(tmp_path.glob("*.md")) == [page]
    assert (tmp_path / "images/board-curves.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.delattr(Store, "put")
    assert main(words) == 0
    assert page.read_text(encoding="utf-8") == text


def test_the_whole_has_two_pages_and_the_manuals_first_is_up_to_date(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("baselines.cli.leaderboard.TASKS", [TASK])
    monkeypatch.setattr("baselines.cli.leaderboard.AGENTS", ["reflex"])
    assert main(["leaderboard", "--out=leaderboard.md"]) == 0
    first = (tmp_path / "leaderboard.md").read_text(encoding="utf-8")
    assert first == (ROOT / "docs/leaderboard.md").read_text(encoding="utf-8")
    assert "](leaderboard-tasks.md)" in first
    assert "| `reflex` |" in (tmp_path / "leaderboard-tasks.md").read_text(encoding="utf-8")


def test_a_users_agent_stands_beside_ours_in_a_campaign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_hold.py").write_text("class Hold:\n def predict(self, seen, **_): return seen[:, 0] * 0, None")
    words = "leaderboard --envs PursuitCampaign2-v0 --agents cpfams,my_hold.py:Hold --games 64 --out board.md"
    assert main(words.split()) == 0
    text = (tmp_path / "board.md").read_text(encoding="utf-8")
    assert text.index("| `cpfams` | 1") < text.index(r"| my\_hold.py:Hold | ")
    assert (tmp_path / "images/board-forgetting.png").exists()


def test_the_suites_table_holds_only_agents_with_every_task_and_seed(tmp_path, monkeypatch):
    monkeypatch.setattr("baselines.experiments.leaderboard.pictures.picture", lambda *_: None)
    board = {env_id: read_references(env_id) for env_id in baselines.suite("memory-v0").budgets}
    board = {
        env_id: {spec: rows[spec] for spec in ("ppo", "ppo-lstm") if spec in rows} for env_id, rows in board.items()
    }

    def suite_rows():
        write_tasks_page(page := tmp_path / "board.md", board, 10_000, "pursuit leaderboard")
        return re.findall(r"^\| (ppo\S*) .*?\| -?0\.0\d \[", page.read_text(encoding="utf-8"), re.MULTILINE)

    assert suite_rows() == ["ppo"]
    del board["PursuitMurky-v0"]["ppo"].runs[2]
    assert suite_rows() == []
