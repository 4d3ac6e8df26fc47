"""Writing files so that they appear whole or not at all."""

import contextlib
import fcntl
import hashlib
import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dprime._support.arguments import Array
from dprime.errors import DprimeError, MissingFileError, StorageError

_ASIDE = ".writing-dprime-"


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except DprimeError:
        raise
    except OSError as error:
        raise StorageError(
            f"cannot write to {folder}: {error.strerror}. Earlier results are unharmed; make room "
            "or choose another folder, and run again"
        ) from error


@contextlib.contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Waits for any other writer, so that whatever is still aside is from one that was killed."""
    with writing_to(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # some clusters' file systems have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                for abandoned in folder.glob(f"{_ASIDE}*"):
                    shutil.rmtree(abandoned, ignore_errors=True)
            yield
        finally:
            with contextlib.suppress(OSError):  # a forked child would hold on to the lock
                fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)


@contextlib.contextmanager
def written_aside(folder: Path, files: Mapping[str, bytes]) -> Iterator[Path]:
    """A hidden folder with the files, for a caller that is `alone_in` the folder."""
    with tempfile.TemporaryDirectory(prefix=_ASIDE, dir=folder) as aside:
        for name, data in files.items():
            with Path(aside, name).open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())  # a full disk may say so only now
        yield Path(aside)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes every file aside before any takes its place, in the order given."""
    with alone_in(folder), written_aside(folder, files) as aside:
        for name in files:
            (aside / name).replace(folder / name)


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    stream = io.BytesIO()
    np.savez(stream, allow_pickle=False, **arrays)
    return stream.getvalue()


def unpack_arrays(data: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return dict(archive)


def checksum(files: Iterable[Path]) -> str:
    """The SHA-256 of the files' contents in turn, without their names, which may name a patient."""
    digest = hashlib.sha256()
    for file in files:
        if not file.is_file():
            raise MissingFileError(f"{file} does not exist")
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
