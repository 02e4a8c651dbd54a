"""Opponent modelling and policy search on Sand-Wars, after Naddaf and de Freitas. See docs/studies/sand-wars.md."""
