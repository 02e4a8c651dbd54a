"""Agents for pursuit-env, and the benchmark that measures yours against them."""

from .agents.loader import make
from .agents.registry import register
from .evaluation.protocol import evaluate
from .evaluation.references import references
from .evaluation.reports.forgetting import forgetting_curve
from .evaluation.reports.tables import Table, table
from .evaluation.reports.wiping import wipe_curve
from .evaluation.statistics.comparison import Comparison, compare
from .evaluation.statistics.results import Result
from .experiments.suites import suite
from .probing.collecting import collect
from .probing.fitting import probe
from .probing.report import ProbeReport
from .probing.trace import Trace
from .training.runs import train
from .training.tuning.pegasus import pegasus
from .viewing.figure import draw_game

__all__ = [
    "Comparison",
    "ProbeReport",
    "Result",
    "Table",
    "Trace",
    "collect",
    "compare",
    "draw_game",
    "evaluate",
    "forgetting_curve",
    "make",
    "pegasus",
    "probe",
    "references",
    "register",
    "suite",
    "table",
    "train",
    "wipe_curve",
]
