"""The serving process: its settings, live state, helper processes, logs and metrics."""
