"""Sets up one of several processes that answer requests."""

import logging
import multiprocessing
import os
import signal
import sys
import threading

from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE

from kgbrain.api.app import create_app
from kgbrain.api.server import prepare_process
from kgbrain.engine import Engine
from kgbrain.settings import ServeSettings
from kgbrain_model.errors import KgbrainError

log = logging.getLogger(__name__)


def start_worker() -> FastAPI:
    settings = ServeSettings.load()
    prepare_process(settings)
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    try:
        engine = Engine(settings.open_store(), settings).load()
    except KgbrainError as error:
        log.error("cannot start", extra={"cause": str(error)})
        sys.exit(STARTUP_FAILURE)  # which uvicorn does not retry
    return create_app(engine, settings)


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    """A worker that outlived a killed parent would hold the port."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
