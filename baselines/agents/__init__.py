"""Filters, selection rules, planners and trained policies."""
