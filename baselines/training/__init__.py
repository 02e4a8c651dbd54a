"""Training policies with PPO."""
