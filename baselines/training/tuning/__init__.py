"""Tuning the classical agents."""
