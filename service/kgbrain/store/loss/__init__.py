"""Notices a store that has lost what it held, and mends it."""
