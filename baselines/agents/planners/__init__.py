"""Agents that plan on the exact belief, and the oracle."""
