"""The leaderboard: every agent on every task, and the shipped profiles."""
