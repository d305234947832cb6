"""Starts and stops all that `kgbrain serve` consists of."""

import errno
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from kgbrain.api.protocol import BoundedHeadProtocol
from kgbrain.forgetting import finish
from kgbrain.garbage import collect_rarely, return_free_memory
from kgbrain.logs import configure_logs
from kgbrain.registry.versions import Registry
from kgbrain.retrain.supervisor import supervised_retraining
from kgbrain.settings import ServeSettings
from kgbrain.store import Store
from kgbrain.store.errors import StoreError, StoreUnavailableError
from kgbrain.words.embedder import fetch_at_start
from kgbrain_model.errors import TrainingError
from kgbrain_training.options import require_training

SHUTDOWN_SECONDS = 20  # for the requests in progress
HUNG_WORKER_SECONDS = 15  # before a silent worker is replaced
IDLE_CONNECTION_SECONDS = 75  # longer than clients and proxies keep one, so that they close first

log = logging.getLogger(__name__)


def settings_with(**options: object) -> ServeSettings:
    """Puts options into the environment, where the workers will read them too."""
    for name, value in options.items():
        os.environ[f"KGBRAIN_{name.upper()}"] = "" if value is None else str(value)
    settings = ServeSettings.load()
    settings.require_safe()
    return settings


def exit_on_sigterm() -> None:
    """Lets `with` blocks clean up. Uvicorn raises the signal again once it has drained."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def prepare_process(settings: ServeSettings) -> None:
    configure_logs(settings.log_level)
    collect_rarely()
    # An answer gives up the GIL several times; a busy thread must hand it back soon.
    sys.setswitchinterval(0.0005)


def serve(settings: ServeSettings, model: Path | None, *, retrain: bool) -> None:
    prepare_process(settings)
    exit_on_sigterm()
    with settings.open_store() as store, ExitStack() as helpers:
        log.info("store opened", extra={"store": store.description})
        try:
            finish(store)
        except (StoreError, OSError) as error:  # the engine tries again
            log.error("could not finish forgetting: %s", error)
        _settle_in(store, model)
        fetch_at_start(settings.text_model)
        if retrain:
            try:
                require_training()
            except TrainingError as error:  # the worker still runs, to say so at GET /retrain
                log.warning("retraining will fail: %s", error)
            helpers.enter_context(supervised_retraining())
        if settings.workers > 1:
            _answer_in_workers(settings)
        else:
            _answer_here(store, settings)


def _settle_in(store: Store, model: Path | None) -> None:
    """A store that is lost, full or read-only is served as it is."""
    try:
        store.head()
        if model is not None:
            Registry(store).adopt(model)
        Registry(store).claim_home()
    except (StoreUnavailableError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (errno.EROFS, errno.ENOSPC):
            raise
        log.error("serving the store as it is, with no --model: %s", error)


def _answer_here(store: Store, settings: ServeSettings) -> None:
    # Imported late: a process that only starts workers has no use for them.
    from kgbrain.api.app import create_app
    from kgbrain.engine import Engine

    app = create_app(Engine(store, settings).load(), settings)
    return_free_memory()
    config = _uvicorn_config(lambda: app, settings)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run()


def _answer_in_workers(settings: ServeSettings) -> None:
    """`uvicorn.run` would do this too, but exit with 0 when the workers cannot start."""
    with TemporaryDirectory(prefix="kgbrain-metrics-") as counts:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
        config = _uvicorn_config("kgbrain.api.worker_process:start_worker", settings)
        workers = Multiprocess(config, [config.bind_socket()])
        workers.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in workers.processes):
        sys.exit(STARTUP_FAILURE)


def _uvicorn_config(factory: Callable[[], object] | str, settings: ServeSettings) -> uvicorn.Config:
    return uvicorn.Config(
        factory,
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        http=BoundedHeadProtocol,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=IDLE_CONNECTION_SECONDS,
        timeout_worker_healthcheck=HUNG_WORKER_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
