"""Agents for pursuit-env, and the benchmark that measures yours against them."""

from .agents.registry import make
from .evaluation.comparison import Comparison, compare
from .evaluation.protocol import evaluate
from .evaluation.results import Result

__all__ = ["Comparison", "Result", "compare", "evaluate", "make"]
