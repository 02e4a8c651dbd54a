"""The guide's shell commands run as they are written, but for their budgets."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from common import ROOT

from baselines.agents.base import SHIPPED
from baselines.cli import main
from baselines.experiments.profiling.questions import QUESTIONS
from baselines.experiments.suites.named import SUITES

TEXTS = {page.name: page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/guide/*.md"))}
LEVELS = 2  # of each question
TINY = ["--set=n_envs=4", "--set=n_steps=8", "--workers=1"]
SMALLER = {  # the last of two equal flags counts
    "train": [*TINY, "--games=4"],
    "profile": [*TINY, "--budget=1e-5", "--test-share=0.03"],
    "benchmark": ["--games=8"],
    "probe": ["--games=80"],
    "record": ["--legs=2"],
}


def smaller(words):
    """A suite fixes its own budgets, so the fixture shrinks those."""
    if "--suite" in words:
        return words + TINY * (words[0] == "train")
    return words + SMALLER[words[0]] + ["--steps=64"] * (words[0] == "train")


def stop(process):
    for each in [*process.children(recursive=True), process]:
        each.kill()
    process.wait()


def copy_first_levels(file, folder):
    stored = json.loads(file.read_bytes())
    for answer in stored["answers"].values():
        del answer["levels"][LEVELS:]
    (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
    (folder / file.parent.name / file.name).write_text(json.dumps(stored))


@pytest.fixture
def as_a_reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in TEXTS.values():
        for name, code in re.findall(r'```python title="(.*?)"\n(.*?)```', text, re.DOTALL):
            Path(name).write_text(code, encoding="utf-8")
    for name, suite in SUITES.items():
        monkeypatch.setitem(SUITES, name, replace(suite, budgets=dict.fromkeys(suite.budgets, 32), games=8))
    for name, question in QUESTIONS.items():
        monkeypatch.setitem(QUESTIONS, name, question._replace(hunts_per_level=0, levels=question.levels[:LEVELS]))
    for file in SHIPPED.glob("*/*.json"):
        copy_first_levels(file, tmp_path / "shipped")
    monkeypatch.setattr("baselines.experiments.profiling.results.REFERENCES", tmp_path / "shipped/profiles")
    monkeypatch.setattr("baselines.experiments.suites.levels.SHIPPED", tmp_path / "shipped")
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "1")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if "```sh" in text])
def test_the_commands_on_a_page_run(name, as_a_reader, capsys):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    lines = "".join(re.findall(r"```sh\n(.*?)```", TEXTS[name], re.DOTALL)).replace("8786", port).splitlines()
    with ExitStack() as servers:
        for program, *words in (shlex.split(os.path.expandvars(line), comments=True) for line in lines):
            if program == "dask":
                command = [sys.executable, "-m", "dask", *words[:-1]]
                servers.callback(stop, server := psutil.Popen(command, stderr=subprocess.PIPE, text=True))
                assert any("Scheduler at" in line or "Registered to" in line for line in server.stderr)
            else:
                assert (program, main(smaller(words))) == ("pursuit", 0), capsys.readouterr().err
