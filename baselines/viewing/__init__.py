"""Hunts for people to play and watch: the window and the GIF."""
