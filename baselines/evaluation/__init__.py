"""Playing many games, and the statistics of their results."""
