"""A file that a worker keeps touching, for a container's health check."""

import socket
import time
from pathlib import Path

STALE_SECONDS = 60.0


class Heartbeat:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / f"worker-{socket.gethostname()}.pulse"

    def beat(self) -> None:
        self._path.touch()

    def stop(self) -> None:
        self._path.unlink(missing_ok=True)

    def is_alive(self) -> bool:
        try:
            return time.time() - self._path.stat().st_mtime < STALE_SECONDS
        except FileNotFoundError:
            return False
