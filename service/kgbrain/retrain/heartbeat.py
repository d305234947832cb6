"""A file that a worker keeps touching, for a container's health check."""

import os
import socket
from pathlib import Path

from kgbrain.store.clock import since_boot

STALE_SECONDS = 60.0


class Heartbeat:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / f"worker-{socket.gethostname()}.pulse"

    def beat(self) -> None:
        """The file's time is counted from the boot, so that no jump of the clock affects it."""
        if not self._path.exists():
            self._path.touch()
        os.utime(self._path, (since_boot(),) * 2)

    def stop(self) -> None:
        self._path.unlink(missing_ok=True)

    def is_alive(self) -> bool:
        try:
            return abs(since_boot() - self._path.stat().st_mtime) < STALE_SECONDS
        except FileNotFoundError:
            return False
