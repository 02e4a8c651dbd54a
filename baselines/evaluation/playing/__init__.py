"""Playing many games: the loop, its jobs, the workers and the store."""
