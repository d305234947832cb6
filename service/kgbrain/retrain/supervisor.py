"""Keeps a retrain worker running beside the service."""

import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# The worker lowers its own priority. It holds a pipe from this process, so even a kill ends it.
WORKER = [sys.executable, "-Pm", "kgbrain", "retrain", "--watch", "--until-stdin-closes"]
RESTART_SECONDS = 5
STOP_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def supervised_retraining() -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_supervise, args=[stopping], name="supervisor")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _supervise(stopping: threading.Event) -> None:
    while not stopping.is_set():
        # In its own group, so that Ctrl-C reaches it once, through this process. Not in its own
        # session: Linux may share the cores among sessions first, whatever their priorities.
        with subprocess.Popen(WORKER, stdin=subprocess.PIPE, process_group=0) as worker:
            log.info("retrain worker started", extra={"worker": worker.pid})
            while worker.poll() is None:
                if stopping.wait(0.5):
                    _stop(worker)
                    return
        log.error("retrain worker ended", extra={"exit_code": worker.returncode})
        stopping.wait(RESTART_SECONDS)


def _stop(worker: subprocess.Popen[bytes]) -> None:
    worker.terminate()
    try:
        worker.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        worker.kill()
