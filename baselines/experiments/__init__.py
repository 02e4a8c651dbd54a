"""Benchmarks, sweeps, the leaderboard and the thesis."""
