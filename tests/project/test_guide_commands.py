"""The guide's shell commands run as they are written, but for their budgets."""

import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from common import ROOT
from small import small_copy

from baselines.cli import main
from baselines.experiments.suites.catalogue import PROFILE

TEXTS = {page.name: page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/guide/*.md"))}
TINY = ["--set=n_envs=4", "--set=n_steps=8", "--workers=1"]
SMALLER = {  # the last of two equal flags counts
    "train": [*TINY, "--games=0"],
    "benchmark": ["--games=8"],
    "probe": ["--games=80"],
    "record": ["--legs=2"],
}


def smaller(words):
    """A suite fixes its own budgets, so a small copy of it takes its place."""
    if "--suite" in words:
        place = words.index("--suite") + 1
        words[place] = small_copy(words[place]).name
    elif words[0] == "profile":
        words += ["--suite", small_copy(PROFILE).name]
    if "--suite" in words:
        return [*words, "--workers=1"]
    return words + SMALLER[words[0]] + ["--steps=64"] * (words[0] == "train")


def stop(process):
    for each in [*process.children(recursive=True), process]:
        each.kill()
    process.wait()


@pytest.fixture
def as_a_reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in TEXTS.values():
        for name, code in re.findall(r'```python title="(.*?)"\n(.*?)```', text, re.DOTALL):
            Path(name).write_text(code, encoding="utf-8")
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "1")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")


@pytest.mark.slow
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
