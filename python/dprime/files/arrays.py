"""Files of named arrays: .npz, MATLAB and HDF5."""

import functools
import math
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dprime import limits
from dprime._support.arguments import Array
from dprime.errors import FileFormatError, MissingPackageError
from dprime.files import reading
from dprime.files.reading import MOST_COMPRESSION, blaming
from dprime.files.series import ImageAxis, Series
from dprime.files.volume import Place, Reader, Volume

_LEAST_SIDE = 5  # an affine matrix or a list of positions is no image
_MOST_UNWRITTEN = 1 << 28  # pixels; HDF5 stores nothing for the empty part of a mask
_MOST_LINKED = 100_000  # images, where no size of a file vouches for their number
_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")


class NamedArray(NamedTuple):
    """An array of real numbers, with its `shape` as the file's own program shows it."""

    path: Path
    name: str
    shape: tuple[int, ...]
    reader: Callable[["NamedArray"], Reader]
    from_matlab: bool = False
    #: SciPy writes MATLAB's format, with the axes in whichever order its user had them.
    from_scipy: bool = False
    #: Whether its pixels are in other files.
    linked: bool = False
    axis: ImageAxis | None = None
    #: Without an `axis`, a spec of format 2 takes the images to be the pair nearer to square.
    guessed: bool = False

    @property
    def axes(self) -> list[int]:
        """Its axes in our order, with the rows and columns last."""
        axes = list(range(len(self.shape)))
        along_last = self.axis == "last" if self.axis else self.from_matlab
        if self.from_matlab and self.guessed and not self.axis:
            front, back = (max(pair) / min(pair) for pair in (self.shape[:2], self.shape[-2:]))
            along_last = not (back < front and (self.from_scipy or back == 1))
        return [*axes[2:], 0, 1] if along_last else axes

    @property
    def sides(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)

    def volume(self) -> Volume:
        undecided = self.from_matlab and not (self.axis or self.guessed)
        if undecided and len(self.shape) > 2 and self.shape[-2] == self.shape[-1] > 1:
            raise FileFormatError(
                f"{self.name!r} in {self.path} has shape {self.shape}, whose images may lie along "
                'either end. Give image_axis: "last" for (rows, columns, images), as in MATLAB, or '
                '"first" for (images, rows, columns)'
            )
        count, shape = reading.stack_shape(self.path, self.sides)
        pixels, size = math.prod(self.shape), self.path.stat().st_size
        if self.linked:
            limits.require_at_most(count, _MOST_LINKED, f"the linked images in {self.path}")
        elif pixels > _MOST_UNWRITTEN or count > size:
            reading.require_bytes(self.path, pixels, size * MOST_COMPRESSION)
        limits.require_at_most(count, limits.IMAGES_PER_CONDITION, f"the images in {self.path}")
        places = [Place(self.path, index, self.name) for index in range(count)]
        return Volume((self.path,), count, shape, None, self.reader(self), places=places)


def as_series(files: Sequence[list[NamedArray]], *, by_name: bool) -> list[Series]:
    """The arrays of one name make a series, and so do files that hold one stack each."""
    stacks = [[each for each in own if min(each.sides[-2:]) >= _LEAST_SIDE] or own for own in files]
    groups: dict[str, list[NamedArray]] = {}
    lone = not by_name and all(len(own) == 1 for own in stacks)
    for each in (each for own in stacks for each in own):
        groups.setdefault(stacks[0][0].name if lone else each.name, []).append(each)
    return [
        Series(
            name=name,
            description="",
            count=sum(math.prod(each.sides[:-2]) for each in group),
            shape=(group[0].sides[-2], group[0].sides[-1]),
            example=group[0].path,
            open=functools.partial(lambda own: [each.volume() for each in own], group),
        )
        for name, group in groups.items()
    ]


def _images(path: Path, found: Sequence[NamedArray], everything: Sequence[str]) -> list[NamedArray]:
    images = [each for each in found if sum(side > 1 for side in each.shape) >= 2]
    if not images:
        raise FileFormatError(
            f"{path} holds no array of real numbers in two or more dimensions; it has: "
            f"{', '.join(everything[:20]) or 'nothing'}"
        )
    return images


def _read_whole(load: Callable[[NamedArray], Array], array: NamedArray) -> Reader:
    limits.require_memory(16 * math.prod(array.shape), str(array.path), "save it as .npy or HDF5")

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        with blaming(array.path):
            values = load(array)
        reading.require_real(array.path, values.dtype)
        stack = values.transpose(array.axes).reshape(-1, *array.sides[-2:])
        return ((number, stack[number]) for number in numbers)

    return read


def in_npz(path: Path) -> list[NamedArray]:
    def load(array: NamedArray) -> Array:
        with np.load(path, allow_pickle=False) as archive:
            return np.asarray(archive[array.name])

    headers = {}
    with blaming(path), zipfile.ZipFile(path) as archive:
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(member) as stream:
                headers[member.removesuffix(".npy")] = reading.npy_header(stream)
    found = [
        NamedArray(path, name, shape, functools.partial(_read_whole, load))
        for name, (shape, dtype) in headers.items()
        if dtype.kind in "biuf"
    ]
    return _images(path, found, [f"{name} ({dtype})" for name, (_, dtype) in headers.items()])


def in_matlab(path: Path) -> list[NamedArray]:
    from scipy.io import matlab

    def load(array: NamedArray) -> Array:
        return np.asarray(matlab.loadmat(str(path), variable_names=[array.name])[array.name])

    with blaming(path), path.open("rb") as stream:
        if (title := stream.read(116)).startswith(b"#"):
            raise FileFormatError(f"{path} is in Octave's text format; save it with -v7")
        if matlab.matfile_version(str(path))[0] == 2:  # version 7.3
            return in_hdf5(path)
        listed = matlab.whosmat(str(path))
    reader, scipy = functools.partial(_read_whole, load), re.search(b"Platform: (posix|nt)", title)
    found = [
        NamedArray(path, name, shape, reader, from_matlab=True, from_scipy=bool(scipy))
        for name, shape, kind in listed
        if kind.startswith(_MATLAB_NUMBERS)
    ]
    return _images(path, found, [f"{name} ({kind})" for name, _, kind in listed])


def in_hdf5(path: Path) -> list[NamedArray]:
    h5py, found, everything = reading.package_for(path, "h5py"), [], []

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not name.startswith("#"):  # MATLAB's own tables
            everything.append(f"{name} ({item.dtype})")
            kind = item.attrs.get("MATLAB_class")
            if item.dtype.kind in "biuf" and item.shape and kind != b"char":
                shape = item.shape[::-1] if kind else item.shape
                linked = bool(item.is_virtual or item.external)
                found.append(NamedArray(path, name, shape, _read_hdf5, bool(kind), linked=linked))

    with blaming(path):
        if not h5py.is_hdf5(path):
            raise FileFormatError(f"{path} is not in HDF5, whatever its name; convert it")
        with h5py.File(path, "r") as file:
            file.visititems(note)
    return _images(path, found, everything)


def _read_hdf5(array: NamedArray) -> Reader:
    h5py, sides = reading.package_for(array.path, "h5py"), array.sides
    # MATLAB writes the axes in reverse.
    order = [len(sides) - 1 - axis for axis in array.axes] if array.from_matlab else array.axes
    stacked = [axis for axis, side in zip(order[:-2], sides, strict=False) if side > 1]

    def slab(data: Any, start: int, stop: int) -> Array:
        box = [slice(start, stop) if axis in stacked else slice(None) for axis in range(data.ndim)]
        return np.asarray(data[*box].transpose(order).reshape(-1, *sides[-2:]))

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        with blaming(array.path), h5py.File(array.path, "r") as file:
            data = file[array.name]
            plan = data.id.get_create_plist()
            for code, _, _, name in map(plan.get_filter, range(plan.get_nfilters())):
                if not h5py.h5z.filter_avail(code):
                    raise MissingPackageError(
                        f"{array.path} needs the HDF5 filter {name.decode() or code}; save it "
                        "with gzip, or set HDF5_PLUGIN_PATH"
                    )
            depth = data.chunks[stacked[0]] if stacked and plan.get_nfilters() else 1
            length = reading.slab_length(math.prod(sides[-2:]) * data.dtype.itemsize, depth)
            yield from reading.in_slabs(numbers, length, functools.partial(slab, data))

    return read
