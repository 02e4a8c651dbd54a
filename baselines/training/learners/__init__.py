"""The algorithms. Each is a module here with a `Learner` of its own name, and needs the `train` extra."""
