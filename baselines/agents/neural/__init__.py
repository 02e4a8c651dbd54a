"""Trained policies: their files, and playing them."""
