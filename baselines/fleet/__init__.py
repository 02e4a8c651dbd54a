"""Baselines for `pursuit_env.fleet`, and their own small evaluation. Needs the `fleet` extra."""

from .evaluation import FleetResult, evaluate
from .registry import make

__all__ = ["FleetResult", "evaluate", "make"]
