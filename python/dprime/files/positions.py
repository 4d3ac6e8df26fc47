"""A table of each image's own lesion position."""

import copy
from collections.abc import Callable, Collection
from pathlib import Path, PureWindowsPath

import pandas as pd

from dprime._support.arguments import Point
from dprime._support.messages import tidy
from dprime.errors import InputError
from dprime.files.tables import Header, TableOptions, column, measures, numbers, read_cells, refuse
from dprime.files.volume import Volume

_SYNONYMS = dict.fromkeys(("filename", "file name", "file_name", "path"), "file")
_HEADER = Header(lambda names: {"row", "column"} <= set(names), "'row' and 'column'")


class Positions:
    """Has the columns row and column, with file, slice or both to name the image.

    A file is named by any end of its path, and its slices count from 0. Without files, they
    count through all the images that hold the lesions.
    """

    def __init__(self, source: Path | pd.DataFrame) -> None:
        cells = read_cells(source, _HEADER, TableOptions()).rename(columns=_SYNONYMS)
        if cells.empty or not ("file" in cells or "slice" in cells):
            raise InputError("the table needs a row for each lesion, with its file, slice or both")
        blank = pd.Series("", cells.index)
        self._files, self._slices = (
            column(cells, name) if name in cells else blank for name in ("file", "slice")
        )
        self._centers = list(
            zip(*(_values(cells, name) for name in ("row", "column")), strict=True)
        )
        refuse(self._files, (self._files == "") & ("file" in cells), "file", "name it in each row")
        self._placed: Callable[[str, Point], Point] = lambda file, center: center
        self._indices = numbers(self._slices, ".")
        odd = (self._slices != "") & ~((self._indices >= 0) & (self._indices % 1 == 0))
        refuse(self._slices, odd, "slice", "give a whole number, counted from 0")

    def within(self, volume: Volume, *, besides: Volume | None = None) -> list[tuple[int, Point]]:
        """The image's number and the centre of each row that names these images, in their order.

        A row that also names an image in `besides` is left to that.
        """
        endings, taken, found = _endings(volume), _endings(besides) if besides else {}, set()
        files = len(volume.contents())
        rows = zip(self._files.items(), self._indices, self._centers, strict=True)
        for (line, file), index, center in rows:
            if _parts(file) in taken:
                continue
            if not file and 1 < files < volume.total:
                raise InputError(f"{volume.name} has several files of slices; add a column file")
            matches = endings.get(_parts(file), [])
            if len(matches) > 1:
                raise InputError(f"row {line}: {file!r} names several files; add its folder")
            for images in matches:
                if len(images) > 1 and not index < len(images):
                    raise InputError(
                        f"row {line}: {file or volume.name} has {len(images)} images; give a slice "
                        f"from 0 to {len(images) - 1}"
                    )
                found.add(
                    (images[int(index) if len(images) > 1 else 0], self._placed(file, center))
                )
        return sorted(each for each in found if each[0] not in volume.skipped)

    def carried_from(
        self, volumes: Collection[Volume], carry: Callable[[Point], Point]
    ) -> "Positions":
        """For another set, in which the rows that also name images of these volumes are moved."""
        table, known = copy.copy(self), set().union(*map(_endings, volumes))
        table._placed = lambda file, center: carry(center) if _parts(file) in known else center
        return table

    def require_all_in(self, volumes: Collection[Volume]) -> None:
        known = set().union(*map(_endings, volumes))
        unknown = self._files.map(lambda file: _parts(file) not in known)
        refuse(self._files, unknown, "file", "none of the study's images has that name")


def _values(cells: pd.DataFrame, name: str) -> "pd.Series[float]":
    own = column(cells, name)
    return measures(own, name, "," if own.str.contains(",").any() else ".")


def _parts(path: str) -> tuple[str, ...]:
    return PureWindowsPath(tidy(path).casefold()).parts  # takes either kind of slash


def _endings(volume: Volume) -> dict[tuple[str, ...], list[list[int]]]:
    """The numbers of the images in the files, or the folder, that each end of a path names."""
    every = list(range(volume.total))
    endings: dict[tuple[str, ...], list[list[int]]] = {(): [every]}
    for path, images in {Path(volume.name): every, **volume.contents()}.items():
        for start in range(len(parts := _parts(str(path)))):
            endings.setdefault(parts[start:], []).append(list(images))
    return endings
