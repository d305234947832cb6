"""Fits the fuser, its probabilities and `/check`."""
