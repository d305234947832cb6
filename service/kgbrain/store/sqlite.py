"""The embedded store: one SQLite file, shared by the processes of one host."""

import sqlite3
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import orjson

from kgbrain.store import log
from kgbrain.store.clock import ClockState
from kgbrain.store.errors import StoreError, StoreUnavailableError
from kgbrain.store.log import Commit, Head, Page, Store

FILE_NAME = "store.sqlite"

_ENTRIES = "CREATE TABLE entries (place INTEGER PRIMARY KEY, entry BLOB NOT NULL)"
_SCHEMA = (
    "CREATE TABLE state (head TEXT NOT NULL, control TEXT NOT NULL)",
    "CREATE TABLE receipts (key TEXT NOT NULL UNIQUE, reply TEXT NOT NULL, made_at REAL NOT NULL)",
    "CREATE INDEX receipts_by_age ON receipts (made_at)",
    _ENTRIES,
    f"PRAGMA user_version = {log.FORMAT}",
)
_FROM_FORMAT_1 = ("DROP TABLE log", _ENTRIES, f"PRAGMA user_version = {log.FORMAT}")
# One statement, so that the head and the entries are of one moment.
_READ = """
SELECT -1, head FROM state
UNION ALL
SELECT * FROM (SELECT place, entry FROM entries WHERE place >= ? ORDER BY place LIMIT ?)"""
_READ_FORMAT_1 = "SELECT record FROM log WHERE revision > ? ORDER BY revision LIMIT ?"
_WAL_BYTES = 16 << 20


class SqliteStore(Store):
    def __init__(self, data_dir: Path, *, create: bool) -> None:
        self._path = data_dir / FILE_NAME
        super().__init__(data_dir, str(self._path))
        if not create and not self._path.exists():
            raise log.missing(self.description)
        self._make_data_dir()
        self._idle: deque[sqlite3.Connection] = deque()
        self._turn = filelock.FileLock(data_dir / "store.lock")
        try:
            if self._format() == 0:
                self._create()
            log.check_format(self._format(), self.description)
        except StoreError:
            self.close()
            raise

    def head(self) -> Head:
        with self._connection() as db:
            return _head_of(db)

    def read(self, start: int) -> Page:
        with self._connection() as db:
            rows = sorted(db.execute(_READ, (start, log.PAGE_ENTRIES)))
        return Page(Head.decode(rows[0][1]), [entry for _, entry in rows[1:]])

    def read_format_1(self, after: int, most: int) -> list[list[Any]]:
        with self._connection() as db, db:
            db.execute("BEGIN")
            if _format_of(db) != 1:
                return []
            return [orjson.loads(record) for (record,) in db.execute(_READ_FORMAT_1, (after, most))]

    def commit(self, commit: Commit) -> bool:
        with self.turn(), self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            if _head_of(db).stamp != commit.before.stamp:
                return False
            for statement in _FROM_FORMAT_1 if commit.before.is_format_1 else ():
                db.execute(statement)
            if commit.replaces_log:
                db.execute("DELETE FROM entries")
            if commit.replaces_receipts:
                db.execute("DELETE FROM receipts")
            first = commit.after.entries - len(commit.entries)
            db.executemany("INSERT INTO entries VALUES (?, ?)", enumerate(commit.entries, first))
            db.execute(
                "UPDATE state SET head = ?, control = coalesce(?, control)",
                (commit.after.encode(), commit.control),
            )
            if commit.receipt:
                _keep_receipt(db, *commit.receipt, self.clock.now())
        return True

    @contextmanager
    def turn(self) -> Iterator[None]:
        try:
            held = self._turn.acquire(log.TURN_WAIT_SECONDS, poll_interval=0.001)
        except OSError as error:  # a timeout is one too
            raise StoreUnavailableError(f"{self.description} is busy: {error}") from error
        with held:
            yield

    def receipt(self, key: str) -> str | None:
        query = "SELECT reply FROM receipts WHERE key = ? AND made_at > ?"
        with self._connection() as db:
            row = db.execute(query, (key, self.clock.now() - log.RECEIPT_SECONDS)).fetchone()
        return str(row[0]) if row else None

    def receipts(self) -> dict[str, str]:
        with self._connection() as db:
            return dict(db.execute("SELECT key, reply FROM receipts"))

    def amend_receipts(self, replies: Mapping[str, str]) -> None:
        with self.turn(), self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany("UPDATE receipts SET reply = ?2 WHERE key = ?1", replies.items())

    def scrub(self) -> list[str]:
        with self.turn(), self._connection() as db:
            db.execute("VACUUM")  # leaves no free page, and no slack from an earlier row
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreUnavailableError(f"{self.description} is held by a long read")
        return []

    def control(self) -> str:
        with self._connection() as db:
            return str(db.execute("SELECT control FROM state").fetchone()[0])

    def swap_control(self, before: str, after: str) -> bool:
        update = "UPDATE state SET control = ? WHERE control = ?"
        with self.turn(), self._connection() as db:
            return db.execute(update, (after, before)).rowcount == 1

    def clock_state(self) -> ClockState:
        with self._connection() as db:
            return ClockState(_clock_of(db), _head_of(db).time, time.time())

    def swap_clock(self, before: str, after: str) -> bool:
        with self.turn(), self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            if _clock_of(db) != before:
                return False
            db.execute("CREATE TABLE IF NOT EXISTS clock (record TEXT NOT NULL)")
            db.execute("REPLACE INTO clock (rowid, record) VALUES (1, ?)", (after,))
        return True

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _format(self) -> int:
        with self._connection() as db:
            return _format_of(db)

    def _create(self) -> None:
        with self.turn():
            if self._format():  # another process was first
                return
            with self._connection() as db, db:
                db.execute("PRAGMA journal_mode = WAL")
                db.execute("BEGIN IMMEDIATE")
                for statement in _SCHEMA:
                    db.execute(statement)
                db.execute("INSERT INTO state VALUES (?, '')", (Head.fresh().encode(),))

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            finally:
                self._idle.append(db)
        except sqlite3.OperationalError as error:  # locked, full or failing disk
            raise StoreUnavailableError(f"{self.description} is unavailable: {error}") from error
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{self.description} is damaged: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            self._path, log.TURN_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        db.execute("PRAGMA synchronous = FULL")
        db.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES}")
        return db


def _head_of(db: sqlite3.Connection) -> Head:
    return Head.decode(db.execute("SELECT head FROM state").fetchone()[0])


def _clock_of(db: sqlite3.Connection) -> str:
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'clock'").fetchone() is None:
        return ""
    return str(db.execute("SELECT record FROM clock").fetchone()[0])


def _format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _keep_receipt(db: sqlite3.Connection, key: str, reply: str, now: float) -> None:
    newest = db.execute("REPLACE INTO receipts VALUES (?, ?, ?)", (key, reply, now)).lastrowid
    db.execute("DELETE FROM receipts WHERE made_at <= ?", (now - log.RECEIPT_SECONDS,))
    db.execute("DELETE FROM receipts WHERE rowid <= ? - ?", (newest, log.MAX_RECEIPTS))
