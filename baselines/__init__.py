"""Agents for pursuit-env, and the benchmark that measures yours against them."""

from .agents.loader import make
from .agents.registry import register
from .evaluation.comparison import Comparison, compare
from .evaluation.forgetting import forgetting_curve
from .evaluation.protocol import evaluate
from .evaluation.references import references
from .evaluation.results import Result
from .evaluation.tables import Table, table
from .evaluation.wiping import wipe_curve
from .experiments.suites import suite
from .training.runs import train
from .training.tuning.pegasus import pegasus

__all__ = [
    "Comparison",
    "Result",
    "Table",
    "compare",
    "evaluate",
    "forgetting_curve",
    "make",
    "pegasus",
    "references",
    "register",
    "suite",
    "table",
    "train",
    "wipe_curve",
]
