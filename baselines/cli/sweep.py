"""Play every combination of the agents and options in a TOML file, and write a CSV and a plot.

Run it again to resume after an interruption, or after an edit: only the missing points are played."""

import argparse
import sys
from pathlib import Path

from tqdm import tqdm

from ..evaluation.workers import open_workers
from ..experiments.sweeps.points import Row, distinct, measure_text, short_text
from ..experiments.sweeps.reading import read_sweep
from ..experiments.sweeps.running import plot_path, run_sweep
from .arguments import add_worker_arguments, check_writable, progress_bar
from .tables import aligned

_EXAMPLE = """example file:
  agent = ["cpfams", "closest-best"]
  games = 2000
  seed = 1

  [agent_options]
  particles = [50, 150, 250]

  [env_options]
  sonar_range = [3, 6]"""
_MAX_PRINTED = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.toml")
    parser.add_argument("--csv", metavar="FILE", help="the plot goes beside it (default: beside the sweep file)")
    parser.add_argument("--check", action="store_true", help="check the file and list its points, but play nothing")
    add_fresh_argument(parser)
    add_worker_arguments(parser)
    parser.epilog = _EXAMPLE


def add_fresh_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fresh", action="store_true", help="forget the finished points, and play them all again")


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def show(text: str) -> None:
    """Print a file's own words, even where the output's encoding lacks some of their letters."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _table(rows: list[Row], columns: list[str], measures: list[str]) -> str:
    lines = [[*columns, *measures]]
    for point, measured in rows:
        settings = point.settings | ({"agent": f"{point.settings['agent']} ({point.caveat})"} if point.caveat else {})
        cells = [short_text(settings[column], 60) if column in settings else "" for column in columns]
        lines.append([*cells, *(measure_text(name, measured[name]) for name in measures)])
    return aligned(lines)


def run(arguments: argparse.Namespace) -> None:
    sweep = read_sweep(arguments.file)
    size = f"{sweep.title}: {len(sweep.points):,} points, {sum(point.games for point in sweep.points):,} games"
    if arguments.check:
        show(f"{size}\n\n{_table([(point, {}) for point in sweep.points], sweep.columns, [])}")
        return
    csv = Path(arguments.file).with_suffix(".csv") if arguments.csv is None else Path(arguments.csv)
    if csv.suffix.lower() != ".csv" or csv.resolve() == Path(arguments.file).resolve():
        raise ValueError(f"--csv must end in .csv, and must not be the sweep file, but it is {str(csv)!r}")
    for output in csv, plot_path(csv):
        check_writable("--csv", str(output))
    with open_workers(arguments.workers) as workers:
        rows = run_sweep(sweep, csv, workers, note, progress_bar, arguments.fresh)
    show(f"{size}, [95% intervals]\n")
    if len(rows) <= _MAX_PRINTED:
        varied = [name for name in sweep.columns if name == "agent" or len(distinct(sweep.points, name)) > 1]
        show(f"{_table(rows, varied, sweep.plot.y)}\n")
    show(f"Wrote {csv} and {plot_path(csv)}")
