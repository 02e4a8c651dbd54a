"""Filters, which say where the target may be, and selection rules, which say where to go."""
