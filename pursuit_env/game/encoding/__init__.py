"""Views as the observations of a network."""
