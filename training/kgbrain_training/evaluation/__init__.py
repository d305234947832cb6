"""Scores a model on facts that it was not given."""
