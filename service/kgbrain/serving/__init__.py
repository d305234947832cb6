"""The serving process: its live state, helper processes, logs and metrics."""
