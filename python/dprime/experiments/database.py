"""The trial database: SQLite, with every answer committed on its own."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

from dprime.errors import FileFormatError, StorageError
from dprime.experiments.design import Stimulus
from dprime.storage.records import FORMAT, Record, migrated, require_known_format
from dprime.storage.writing import writing_to

NAME = "trials.sqlite"

_SCHEMA = (
    "CREATE TABLE experiment (record TEXT NOT NULL)",
    """CREATE TABLE trials (
        reader TEXT NOT NULL,
        number INTEGER NOT NULL,
        block INTEGER NOT NULL,
        practice INTEGER NOT NULL,
        stimulus TEXT NOT NULL,
        response INTEGER NOT NULL,
        response_ms REAL,
        answered_at TEXT NOT NULL,
        PRIMARY KEY (reader, number)
    )""",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True)
class Trial:
    reader: str
    number: int
    block: int
    practice: bool
    stimulus: Stimulus
    response: int
    response_ms: float | None = None
    answered_at: str = ""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(sqlite3.connect(self.path, 30, isolation_level=None)) as link:
                link.execute("PRAGMA synchronous = EXTRA")
                link.execute(f"BEGIN {mode}")
                require_known_format(self.path, _version(link))
                yield link
                link.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"cannot use {self.path}: {error}. Saved trials are unharmed"
            ) from error
        except sqlite3.DatabaseError as error:
            raise FileFormatError(f"{self.path} is not a trial database: {error}") from error

    def record(self) -> Record | None:
        """The experiment that the trials belong to, or None if none has begun."""
        if not self.path.exists():
            return None
        with self._transaction() as link:
            return _record(link)

    def begin(self, record: Record) -> None:
        """Sets up the database, unless another process just has."""
        with writing_to(self.path.parent), self._transaction("IMMEDIATE") as link:
            if _record(link) is None:
                for statement in _SCHEMA:
                    link.execute(statement)
                link.execute("INSERT INTO experiment VALUES (?)", [json.dumps(record)])

    def trials(self, reader: str | None = None, start: int = 0) -> list[Trial]:
        with self._transaction() as link:
            rows = link.execute(
                "SELECT * FROM trials WHERE (:reader IS NULL OR reader = :reader) "
                "AND number >= :start ORDER BY reader, number",
                {"reader": reader, "start": start},
            ).fetchall()
        return [Trial(r[0], r[1], r[2], bool(r[3]), json.loads(r[4]), *r[5:]) for r in rows]

    def add(self, trial: Trial) -> bool:
        """Commits the trial, unless the reader has already answered that number."""
        row = [json.dumps(value) if isinstance(value, dict) else value for value in astuple(trial)]
        with self._transaction("IMMEDIATE") as link:
            query = "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
            return link.execute(query, row).rowcount == 1


def _record(link: sqlite3.Connection) -> Record | None:
    if not link.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return None
    (text,) = link.execute("SELECT record FROM experiment").fetchone()
    return migrated(json.loads(text), _version(link))


def _version(link: sqlite3.Connection) -> int:
    return int(link.execute("PRAGMA user_version").fetchone()[0])
