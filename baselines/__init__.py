"""Agents for pursuit-env, and the benchmark that measures yours against them."""

from .agents.registry import make
from .benchmark.comparison import Comparison, compare
from .benchmark.evaluation import evaluate
from .benchmark.results import Result

__all__ = ["Comparison", "Result", "compare", "evaluate", "make"]
