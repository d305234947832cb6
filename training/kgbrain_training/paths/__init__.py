"""Finds path types, and counts how often they hold."""
