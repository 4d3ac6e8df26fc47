"""The finished pieces of an unfinished run."""

import contextlib
import dataclasses
import json
import shutil
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from dprime._support.arguments import Array
from dprime.storage import writing


class Checkpoints:
    """Kept under `key`, which changes with anything that could change a piece's result.

    A piece's result is made of dprime's dataclasses, lists, arrays and plain values.
    """

    def __init__(self, folder: Path, key: str) -> None:
        self._results, self._folder = folder, folder / ".unfinished" / key[:32]
        self._seed: int | None = None

    def seed(self, proposed: int) -> int:
        """The seed that this run began with, which is `proposed` if it begins now."""
        with writing.alone_in(self._results):
            if not (self._folder / "seed").is_file():
                writing.write_files(self._folder, {"seed": str(proposed).encode()})
            self._seed = int((self._folder / "seed").read_text())
        return self._seed

    def _name(self, index: int) -> str:
        """With the seed, whose own file another run of the same study may have discarded."""
        return f"{self._seed}-{index}.npz"

    def load(self, index: int) -> Any:
        """The piece's result, or None if it is missing or spoilt."""
        try:
            arrays = writing.unpack_arrays((self._folder / self._name(index)).read_bytes())
            return json.loads(arrays["tree"].tobytes(), object_hook=lambda o: _decoded(o, arrays))
        except (FileNotFoundError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
            return None

    def store(self, index: int, output: Any) -> None:
        arrays: dict[str, Array] = {}
        tree = json.dumps(output, default=lambda value: _encoded(value, arrays))
        arrays["tree"] = np.frombuffer(tree.encode(), np.uint8)
        with writing.alone_in(self._results):
            writing.write_files(self._folder, {self._name(index): writing.pack_arrays(arrays)})

    def discard(self, *, only_if_empty: bool = False) -> None:
        if only_if_empty and any(self._folder.glob("*.npz")):
            return
        with contextlib.suppress(OSError), writing.alone_in(self._results):
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.parent.rmdir()  # fails if another unfinished run is there


def _encoded(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = value
        return {"@array": name}
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {"@class": [type(value).__module__, type(value).__name__], **fields}


def _decoded(keys: dict[str, Any], arrays: dict[str, Array]) -> Any:
    """Nothing is imported, and nothing called but a dataclass of dprime's."""
    if "@array" in keys:
        return arrays[keys["@array"]]
    if "@class" not in keys:
        return keys
    module, name = keys.pop("@class")
    found = vars(sys.modules[module])[name]
    if not (module.startswith("dprime.") and dataclasses.is_dataclass(found)):
        raise TypeError(f"{name} is not a piece's result")
    return found(**keys)  # type: ignore[operator]
