"""Agents that steer many attackers."""
