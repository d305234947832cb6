"""Retraining, and the registry of the models that it makes."""
