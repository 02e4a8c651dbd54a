"""Training and tuning of agents."""
