"""Released import paths. The code is in `baselines.evaluation`."""
