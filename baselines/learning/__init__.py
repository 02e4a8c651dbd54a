"""A released import path. The code is in `baselines.training`."""
