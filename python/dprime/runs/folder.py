"""What a run may replace in its result folder."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from dprime.errors import FileFormatError, FolderInUseError, SpecError, StorageError
from dprime.specs.kinds.experiment import ExperimentSpec
from dprime.specs.loading import stored_spec
from dprime.specs.sections import Spec
from dprime.storage import writing
from dprime.storage.migration import MIGRATION_KEYS
from dprime.storage.records import INCOMING, RECORD, Record, read_record

_REMEDY = "--overwrite (in Python, overwrite=True)"
#: The keys that only some records have. Any other that a new record lacks is the user's own note.
_OF_ONE_RESULT = ("checksums", "function_run", "holds", INCOMING, *MIGRATION_KEYS)
_INTERIM_RECORD = ".interim.json"


class ResultFolder:
    """Replaces only what its `earlier` record lists, and never one of the run's `inputs`."""

    def __init__(self, path: Path, inputs: Iterable[Path]) -> None:
        self.path, self._inputs = path, set(inputs)
        self.earlier: Record | None = None
        if (path / RECORD).exists():
            try:
                self.earlier = _with_arrivals(read_record(path / RECORD, for_rerun=True), path)
            except FileFormatError as error:
                raise FolderInUseError(f"{error}. Move it, or choose another folder") from None

    def holds(self, record: Record) -> bool:
        """Whether the earlier result is of the same study, however its spec was written."""
        if self.earlier is None or not self.earlier["inputs"].items() <= record["inputs"].items():
            return False
        same = all(
            self.earlier.get(key) == record.get(key) for key in ("generator", "function_run")
        )
        specs = self._specs(record) if same else []
        return bool(specs) and specs[0].meaning() == specs[1].meaning()

    def superseded_by(self, record: Record) -> bool:
        """A later analysis of an experiment's trials replaces an earlier one, or a dry run."""
        if self.earlier is None or (database := record["spec"].get("database")) is None:
            return False
        if self.earlier["kind"] != record["kind"] or not (specs := self._specs(record)):
            return False
        (before, after), analysed = specs, self.earlier["spec"].get("database")
        assert isinstance(after, ExperimentSpec)
        return analysed is None or (analysed == database and not after.other_stimuli(before))

    def _specs(self, record: Record) -> list[Spec]:
        """The earlier spec and this one, or neither if one cannot be read."""
        try:
            return [stored_spec(each, self.path / RECORD) for each in (self.earlier or {}, record)]
        except SpecError:
            return []

    def require_free(self, record: Record, *, overwrite: bool) -> None:
        if self.earlier is None or overwrite:
            return
        if not (INCOMING in self.earlier or self.holds(record) or self.superseded_by(record)):
            raise FolderInUseError(
                f"{self.path} holds other results; choose another folder, or replace them with "
                f"{_REMEDY}"
            )
        for name, digest in self.earlier.get("checksums", {}).items():
            if name in self._listed() and writing.checksum([self.path / name]) != digest:
                raise FolderInUseError(
                    f"{self.path / name} has been edited since it was written; move it, choose "
                    f"another folder, or discard the edit with {_REMEDY}"
                )

    def write(self, files: Mapping[str, bytes], record: Record, *, overwrite: bool) -> None:
        """For a caller that has been `alone_in` the folder since before it made this object."""
        self.require_free(record, overwrite=overwrite)
        ours = self._listed()
        for name, data in files.items():
            path = self.path / name
            if path.resolve() in self._inputs:
                raise FolderInUseError(f"{path} is an input of this study; choose another folder")
            if name not in ours and path.exists() and not _has(path, data):
                raise FolderInUseError(
                    f"{path} exists and is not from an earlier run; move it, or choose another "
                    "folder"
                )
        if not overwrite and "checksums" not in (self.earlier or {}):
            self._require_unchanged(ours, files)
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        if "files" not in record:  # a loaded result may hold edits, and keeps the checksums it had
            record = record | {"checksums": digests}
        earlier = {} if overwrite else self.earlier or {}
        notes = {key: earlier[key] for key in earlier.keys() - {*record, *_OF_ONE_RESULT}}
        interim = (self.earlier or record | {"files": [], "checksums": {}}) | {INCOMING: digests}
        records = {_INTERIM_RECORD: interim, RECORD: record | notes | {"files": list(files)}}
        texts = {name: json.dumps(keys, indent=2).encode() for name, keys in records.items()}
        with writing.written_aside(self.path, {**files, **texts}) as aside:
            # From here on the folder does not open, and a rerun can tell which files are dprime's.
            (aside / _INTERIM_RECORD).replace(self.path / RECORD)
            try:
                for name in set(ours) - set(files):
                    (self.path / name).unlink()
                for name in [*files, RECORD]:
                    (aside / name).replace(self.path / name)
            except OSError as error:
                raise StorageError(
                    f"cannot replace the files of {self.path}: {error.strerror}. It holds no "
                    "whole result until you run again"
                ) from error

    def _listed(self) -> list[str]:
        paths = [self.path / name for name in (self.earlier or {}).get("files", ())]
        return [
            path.name for path in paths if path.is_file() and path.resolve() not in self._inputs
        ]

    def _require_unchanged(self, names: list[str], files: Mapping[str, bytes]) -> None:
        """Format 1 has no checksums of its files, so any of them may hold an edit."""
        for name in names:
            if not _has(self.path / name, files.get(name)):
                raise FolderInUseError(
                    f"{self.path / name} would change, and its folder is too old to show whether "
                    f"you have edited it; choose another folder, or replace it with {_REMEDY}"
                )


def _with_arrivals(record: Record, folder: Path) -> Record:
    """The record, listing also the files that a stopped run had moved into place."""
    if INCOMING not in record:
        return record
    arrived = {
        name: digest
        for name, digest in record[INCOMING].items()
        if (folder / name).is_file() and writing.checksum([folder / name]) == digest
    }
    remaining = [name for name in record["files"] if (folder / name).is_file()]
    checksums = {"checksums": record["checksums"] | arrived} if "checksums" in record else {}
    return record | checksums | {"files": sorted({*remaining, *arrived})}


def _has(path: Path, data: bytes | None) -> bool:
    return path.is_file() and path.read_bytes() == data
