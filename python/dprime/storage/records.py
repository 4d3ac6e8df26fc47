"""Reads the record of a run, of any released format."""

import json
from pathlib import Path

from dprime.errors import FileFormatError, MissingFileError
from dprime.files.reading import blaming
from dprime.storage.migration import FORMAT, Record, migrated

__all__ = ["FORMAT", "RECORD", "Record", "read_record", "require_known_format"]

RECORD = "run.json"

_KEYS = ("kind", "seed", "spec", "inputs", "generator", "summary", "tables", "files")


def read_record(path: Path) -> Record:
    if not path.is_file():
        raise MissingFileError(f"{path} does not exist, so this is not a finished result folder")
    with blaming(path):
        record: Record = json.loads(path.read_bytes())
        require_known_format(path, record["format"])
        if missing := [key for key in _KEYS if key not in record]:
            raise FileFormatError(f"{path} is not a dprime record: it lacks {missing[0]!r}")
        for name in [*record["files"], *record["tables"]]:
            if Path(name).name != name or name.startswith("."):
                raise FileFormatError(f"{path} lists {name!r}, which is not a file of its folder")
        return migrated(record, record["format"]) | {"format": FORMAT}


def require_known_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise FileFormatError(
            f"{path} has format {version}, which is newer than this dprime's ({FORMAT}); upgrade "
            "dprime"
        )
