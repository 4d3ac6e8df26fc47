"""A study's result, and its folder."""

from __future__ import annotations

import base64
import html
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from dprime._support.arguments import Array
from dprime._support.shared import shared_property
from dprime.errors import FileFormatError, MissingFileError
from dprime.files.reading import blaming
from dprime.runs.folder import ResultFolder
from dprime.specs.sections import Spec
from dprime.storage import tables, writing
from dprime.storage.records import RECORD, read_record

ARRAYS = "arrays.npz"


@dataclass(frozen=True, eq=False)
class Result:
    """A study's findings, as `run` and `load` return them. A notebook shows it with its figures.

    Attributes
    ----------
    summary : list of str
        The findings in plain sentences, of 120 words at most. Any others are in
        `record["further"]`.
    tables : dict of DataFrame
        The tables by name.
    arrays : dict of ndarray
        Sample images, mean images or spectra.
    spec : dict
        The spec, with every default filled in.
    seed : int
        The seed that was used.
    record : dict
        All that run.json holds.
    """

    tables: dict[str, pd.DataFrame] = field(repr=False)
    arrays: dict[str, Array] = field(repr=False)
    record: dict[str, Any] = field(repr=False)
    #: The report and figures by file name, or a function that draws them.
    documents: dict[str, bytes] | Callable[[], dict[str, bytes]] = field(repr=False)
    inputs: Sequence[Path] = field(default=(), repr=False)
    #: The spec that was run, with any objects from Python, or the folder that was opened.
    origin: Spec | Path | None = field(default=None, repr=False)

    @property
    def seed(self) -> int:
        return int(self.record["seed"])

    @property
    def spec(self) -> dict[str, Any]:
        """The spec with every default filled in."""
        return dict(self.record["spec"])

    @property
    def summary(self) -> list[str]:
        """The findings in plain sentences."""
        return list(self.record["summary"])

    def __repr__(self) -> str:
        return (
            f"<Result of {self.record['kind']}, seed {self.seed}, with tables {list(self.tables)}>"
        )

    @shared_property
    def _drawn(self) -> dict[str, bytes]:
        return self.documents() if callable(self.documents) else self.documents

    def _repr_html_(self) -> str:
        """The findings and the figures, for a notebook."""
        parts = [f"<p>{html.escape(sentence)}</p>" for sentence in self.summary]
        if grid := self.record.get("grid"):
            parts.append(pd.DataFrame(grid[1:], columns=grid[0]).to_html(index=False))
        for name, data in self._drawn.items():
            if name.endswith(".svg"):
                source = f"data:image/svg+xml;base64,{base64.b64encode(data).decode()}"
                parts.append(f'<img alt="{html.escape(name)}" src="{source}">')
        return "\n".join([*parts, f"<p>Tables: {html.escape(', '.join(self.tables))}.</p>"])

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the report, the tables, the figures and run.json to a folder.

        Parameters
        ----------
        folder : str or path
            The result folder, which is made if need be.
        overwrite : bool
            Whether to replace another study's results, or edited ones. Files that no run wrote are
            never replaced.
        """
        files = {f"{name}.csv": tables.to_csv(table) for name, table in self.tables.items()}
        files |= self._drawn | ({ARRAYS: writing.pack_arrays(self.arrays)} if self.arrays else {})
        types = {name: tables.column_types(table) for name, table in self.tables.items()}
        with writing.alone_in(Path(folder)):
            target = ResultFolder(Path(folder), self.inputs)
            target.write(files, self.record | {"tables": types}, overwrite=overwrite)


def load(folder: str | os.PathLike[str]) -> Result:
    """Opens a result folder. Nothing in it is run or unpickled.

    Parameters
    ----------
    folder : str or path
        A folder that this release or an earlier one wrote.

    Returns
    -------
    Result
        The stored findings.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.run("two-minutes", seed=1).save("results")
    >>> dp.load("results").seed
    1
    """
    source = Path(folder)
    record = read_record(source / RECORD)
    found, arrays, documents = {}, {}, {}
    for name in record["files"]:
        path = source / name
        if not path.is_file():
            raise MissingFileError(f"{path} is missing from its result folder")
        with blaming(path):
            if name == ARRAYS:
                arrays = writing.unpack_arrays(path.read_bytes())
            elif path.suffix == ".csv":
                found[path.stem] = tables.from_csv(path.read_bytes(), record["tables"][path.stem])
            else:
                documents[name] = path.read_bytes()
    if read_record(source / RECORD).get("checksums") != record.get("checksums"):
        raise FileFormatError(f"a run replaced {source} while it was being read; load it again")
    return Result(found, arrays, record, documents, origin=source)
