"""Opponent modelling and policy search on Sand-Wars, after Naddaf and de Freitas. See docs/sand-wars.md."""
