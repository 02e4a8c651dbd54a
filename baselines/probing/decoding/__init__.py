"""Decoders from features to a belief over the squares, fitted with numpy alone."""
