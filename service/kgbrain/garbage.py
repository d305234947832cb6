"""The garbage collector's pace, for every process that holds facts."""

import gc


def collect_rarely() -> None:
    """A full collection walks every fact: it would stall a request, and treble an export's time."""
    gc.set_threshold(5000, 10, 1000)
