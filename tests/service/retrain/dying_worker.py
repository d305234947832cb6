"""A run that kills its own process at a stage, which no outside kill could hit every time."""

import os
import signal
import sys
from functools import partial
from pathlib import Path

from kgbrain.retrain.job import Job
from kgbrain.retrain.options import RunOptions
from kgbrain.store import open_store

if __name__ == "__main__":
    data_dir, fatal_stage, steps = sys.argv[1:]

    def reach(stage):
        if stage == fatal_stage:
            os.kill(os.getpid(), signal.SIGKILL)

    reopen = partial(open_store, Path(data_dir), None)
    job = Job(reopen(), reopen, RunOptions({"steps": int(steps)}), lambda now: reach(now.stage))
    job._publish = lambda *_: reach("publishing")
    job.run()
