"""Rerun the experiments of Daley's thesis, and those that it left open. Each part is a sweep, and resumes as one."""

import argparse
import shutil
from pathlib import Path

from pursuit_env.files import read_text, replacing
from pursuit_env.game import checks

from ..evaluation.protocol import MAX_GAMES
from ..evaluation.workers import open_workers
from ..experiments.sweeps.reading import MAX_FILE_BYTES, read_sweep
from ..experiments.sweeps.running import run_sweep
from ..experiments.thesis.findings import Findings
from ..experiments.thesis.report import GROUPS, MARKED, PARTS, SWEEPS, USUAL_PARTS, filled, report, tables
from .arguments import add_worker_arguments, check_writable, progress_bar
from .sweep import add_fresh_argument, note, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("parts", nargs="*", metavar="PART", help="a part or a group (default: all but scale)")
    parser.add_argument("--out", default="runs/thesis", metavar="FOLDER", help="for the results (default: %(default)s)")
    parser.add_argument("--games", type=int, default=MAX_GAMES, metavar="N", help="at most N a point, for a quick look")
    parser.add_argument("--page", metavar="FILE", help="also refresh the tables and plots of docs/thesis.md")
    add_fresh_argument(parser)
    add_worker_arguments(parser)
    groups = [f"  {name:8}{', '.join(parts)}" for name, parts in GROUPS.items()]
    slow = "  scale   maps of up to 256×256; slower, and run only by name"
    parser.epilog = "\n".join(["parts:", *groups, slow, "", f"Their sweep files are in {SWEEPS}"])


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def _read_page(page: str) -> str:
    text = read_text(page, "--page", MAX_FILE_BYTES).replace("\r\n", "\n")
    if not MARKED.search(text):
        raise ValueError(f"--page {page!r} has no place for a table, such as docs/thesis.md has")
    check_writable("--page", page)
    return text


def _refresh_page(page: str, out: Path, found: dict[str, Findings]) -> None:
    text = _read_page(page)
    for part in found:
        if (link := f"images/thesis-{part}.png") in text:
            Path(page).with_name("images").mkdir(exist_ok=True)
            with replacing(Path(page).parent / link) as scratch:
                shutil.copyfile(out / f"{part}.png", scratch)
    _write(Path(page), filled(text, found))


def run(arguments: argparse.Namespace) -> None:
    names = [checks.one_of("part", name, [*GROUPS, *PARTS]) for name in arguments.parts]
    parts = dict.fromkeys(part for name in names or USUAL_PARTS for part in GROUPS.get(name, [name]))
    games, out = checks.whole_number("--games", arguments.games, 2), Path(arguments.out)
    if arguments.page is not None:
        _read_page(arguments.page)
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {arguments.out!r} is not a folder")
    found = {}
    with open_workers(arguments.workers) as workers:
        out.mkdir(parents=True, exist_ok=True)
        check_writable("--out", str(out / "report.md"))
        for number, part in enumerate(parts, start=1):
            sweep = read_sweep(SWEEPS / f"{part}.toml", games)
            note(f"[{number}/{len(parts)}] {part}: {sweep.title}")
            rows = run_sweep(sweep, out / f"{part}.csv", workers, note, progress_bar, arguments.fresh)
            found[part] = Findings(sweep, rows)
    _write(out / "report.md", report(found))
    if arguments.page is not None:
        _refresh_page(arguments.page, out, found)
    for name, table in tables(found).items():
        show(f"## {name}\n\n{table}\n")
    show(f"Wrote {out / 'report.md'}, and beside it a CSV and a plot for each part")
