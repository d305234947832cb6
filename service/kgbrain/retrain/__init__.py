"""Retraining: the worker, one run, and the judge."""
