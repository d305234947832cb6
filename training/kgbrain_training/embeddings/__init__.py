"""Trains the ComplEx model and the network."""
