"""Suites: several tasks with fixed budgets, and one number for an agent on all of them."""
