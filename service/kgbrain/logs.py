"""Logs as one JSON object a line, on stderr."""

import logging
import re
import sys
from datetime import UTC, datetime

import orjson

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}
_URL_SECRET = re.compile(r"(?<=://)[^/\s\"]*(?=@)|(?<=password=)[^&\s\"\\]+")


class JsonFormatter(logging.Formatter):
    """Writes a record with its `extra` fields, and masks the credentials of any URL in it."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        line |= {key: value for key, value in vars(record).items() if key not in _STANDARD_FIELDS}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return _URL_SECRET.sub("***", orjson.dumps(line, default=str).decode())


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("kgbrain", "kgbrain_training", "kgbrain_model"):
        logging.getLogger(name).setLevel(level.upper())
    logging.captureWarnings(True)
