"""Reads the record of a run, of any released format."""

import json
from pathlib import Path

from dprime.errors import FileFormatError, MissingFileError
from dprime.files.reading import blaming
from dprime.storage.migration import FORMAT, Record, migrated

__all__ = ["FORMAT", "INCOMING", "RECORD", "Record", "read_record", "require_known_format"]

RECORD = "run.json"
#: While a folder's files are being replaced, its record has this key, with the new ones' checksums.
INCOMING = "incoming"

_KEYS = ("kind", "seed", "spec", "inputs", "generator", "summary", "tables", "files")


def read_record(path: Path, *, for_rerun: bool = False) -> Record:
    """Only a rerun can use the record of a folder whose files are half replaced."""
    if not path.is_file():
        raise MissingFileError(f"{path} does not exist, so this is not a finished result folder")
    with blaming(path):
        record: Record = json.loads(path.read_bytes())
        require_known_format(path, record["format"])
        if missing := [key for key in _KEYS if key not in record]:
            raise FileFormatError(f"{path} is not a dprime record: it lacks {missing[0]!r}")
        if INCOMING in record and not for_rerun:
            raise FileFormatError(
                f"{path.parent} holds no whole result, since a run has not finished writing to "
                "it; if that run was stopped, run it again"
            )
        for name in [*record["files"], *record["tables"], *record.get(INCOMING, ())]:
            if Path(name).name != name or name.startswith("."):
                raise FileFormatError(f"{path} lists {name!r}, which is not a file of its folder")
        return migrated(record, record["format"]) | {"format": FORMAT}


def require_known_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise FileFormatError(
            f"{path} has format {version}, which is newer than this dprime's ({FORMAT}); upgrade "
            "dprime"
        )
