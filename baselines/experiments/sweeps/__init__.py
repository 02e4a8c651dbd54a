"""Sweeps: a grid of agents and options from a TOML file, played into a CSV and a plot."""
