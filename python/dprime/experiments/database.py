"""The trial database: SQLite, with every answer committed on its own."""

import contextlib
import json
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

from dprime._support.messages import tidy
from dprime.errors import FileFormatError, StorageError
from dprime.experiments.design import Stimulus
from dprime.storage.migration import migrated
from dprime.storage.records import FORMAT, Record, require_known_format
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

    def _connect(self) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        return contextlib.closing(sqlite3.connect(self.path, 30, isolation_level=None))

    @contextlib.contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with self._connect() as link:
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

    def begin(self, record: Record, earlier: Record | None) -> bool:
        """Puts `record` in the place of `earlier`, unless another process has been quicker."""
        with writing_to(self.path.parent), self._transaction("IMMEDIATE") as link:
            if _record(link) != earlier or (earlier and _progress(link)):
                return False
            for statement in () if earlier else _SCHEMA:
                link.execute(statement)
            _store(link, record)
            return True

    def progress(self) -> dict[str, int]:
        """Each reader's number of answers."""
        with self._transaction() as link:
            return _progress(link)

    def as_known(self, name: str) -> str:
        """The reader's name as it was spelt at their first answer."""
        with self._transaction() as link:
            return _as_known(link, name)

    def trials(self, reader: str | None = None, start: int = 0) -> list[Trial]:
        with self._transaction() as link:
            rows = link.execute(
                "SELECT * FROM trials WHERE (:reader IS NULL OR reader = :reader) "
                "AND number >= :start ORDER BY reader, number",
                {"reader": reader, "start": start},
            ).fetchall()
        return [Trial(r[0], r[1], r[2], bool(r[3]), json.loads(r[4]), *r[5:]) for r in rows]

    def add(self, trial: Trial, own_record: Callable[[Record], Record]) -> bool:
        """Commits the trial if it is the reader's next.

        `own_record` refuses the stored record, or gives the one that is to be kept with the trial.
        """
        row = [json.dumps(value) if isinstance(value, dict) else value for value in astuple(trial)]
        with self._transaction("IMMEDIATE") as link:
            stored = _record(link) or {}
            record = own_record(stored)
            respelt = not trial.number and _as_known(link, trial.reader) != trial.reader
            if respelt or _answered(link, trial.reader) != trial.number:
                return False
            if record != stored:
                _store(link, record)
            link.execute("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            return True

    def remove_last(self, trial: Trial) -> bool:
        """Deletes the trial if no later answer of its reader depends on it."""
        with self._transaction("IMMEDIATE") as link:
            if _answered(link, trial.reader) != trial.number + 1:
                return False
            query = "DELETE FROM trials WHERE reader = ? AND number = ? AND answered_at = ?"
            return link.execute(query, (trial.reader, trial.number, trial.answered_at)).rowcount > 0


class Unsaved(Database):
    """A preview's trials, which are only in memory."""

    def __init__(self) -> None:
        super().__init__(Path(":memory:"))
        self._link = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._link.close)

    def _connect(self) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        return self._link


def _progress(link: sqlite3.Connection) -> dict[str, int]:
    return dict(link.execute("SELECT reader, count(*) FROM trials GROUP BY reader"))


def _as_known(link: sqlite3.Connection, name: str) -> str:
    alike = [each for each in _progress(link) if tidy(each).casefold() == tidy(name).casefold()]
    return name if name in alike or not alike else alike[0]


def _answered(link: sqlite3.Connection, reader: str) -> int:
    query = "SELECT coalesce(max(number) + 1, 0) FROM trials WHERE reader = ?"
    return int(link.execute(query, [reader]).fetchone()[0])


def _record(link: sqlite3.Connection) -> Record | None:
    if not link.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return None
    (text,) = link.execute("SELECT record FROM experiment").fetchone()
    return migrated(json.loads(text), _version(link))


def _store(link: sqlite3.Connection, record: Record) -> None:
    link.execute(f"PRAGMA user_version = {FORMAT}")
    link.execute("DELETE FROM experiment")
    link.execute("INSERT INTO experiment VALUES (?)", [json.dumps(record)])


def _version(link: sqlite3.Connection) -> int:
    return int(link.execute("PRAGMA user_version").fetchone()[0])
