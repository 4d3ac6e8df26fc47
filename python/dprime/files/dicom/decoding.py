"""The pixels of DICOM frames, in real units."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.filereader import data_element_generator
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import iter_pixels
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian, JPEGExtended12Bit

from dprime._support.arguments import Array
from dprime.errors import FileFormatError, MissingPackageError
from dprime.files.dicom.frames import File, Frame
from dprime.files.placement import Placement, are_in_line
from dprime.files.reading import blaming, grey, rescaled
from dprime.files.volume import Place, Volume, repadded

_PIXEL_DATA = 0x7FE00010


def volume_of(passes: Sequence[Sequence[Frame]]) -> Volume:
    """Of frames that are alike, in the order given."""
    frames = [frame for each in passes for frame in each]
    files: dict[File, dict[int, int]] = {}  # each frame's number, by its index in its file
    for number, frame in enumerate(frames):
        files.setdefault(frame.file, {})[frame.index] = number
    for file in files:
        _require_readable(file)
    polarities = {_is_inverted(file): file.path for file in files}
    if len(polarities) > 1:
        raise FileFormatError(
            f"mixed polarity: {polarities[True]} is MONOCHROME1, and {polarities[False]} is not; "
            "export both in the same way"
        )
    padding = next(filter(None, map(_padding, frames)), None)

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        wanted = set(numbers)
        for file, places in files.items():
            indices = sorted(index for index, number in places.items() if number in wanted)
            with blaming(file.path), _explaining_decoders(file):
                for index, stored in _stored(file, indices) if indices else ():
                    frame = frames[places[index]]
                    yield places[index], repadded(_values(frame, stored), _padding(frame), padding)

    return Volume(
        files=tuple(file.path for file in files),
        total=len(frames),
        shape=frames[0].shape,
        spacing=frames[0].spacing,
        read=read,
        inverted=True in polarities,
        places=[Place(frame.file.path, frame.index) for frame in frames],
        padding=padding,
        techniques=[frame.technique for frame in frames],
        slice_mm=_slice_step(frames),
        placement=_placement(frames, passes[0]),
        scan_starts=_scan_starts(passes, files),
        annotated=any(file.annotated for file in files),
        acquisition=frames[0].file.acquisition,
    )


def _scan_starts(
    passes: Sequence[Sequence[Frame]], files: Mapping[File, Mapping[int, int]]
) -> frozenset[int]:
    """Each file of several frames is a scan too. Without positions, no pass can be told."""
    of_files = [min(numbers.values()) for numbers in files.values() if len(numbers) > 1]
    lengths = [] if passes[0][0].position is None else map(len, passes)
    return frozenset([*of_files, *itertools.accumulate(lengths, initial=0)])


def _placement(frames: Sequence[Frame], first_pass: Sequence[Frame]) -> Placement | None:
    first = frames[0]
    if len(first.axes) != 6 or any(len(frame.corner) != 3 for frame in frames):
        return None
    step = np.subtract(first_pass[-1].corner, first.corner) / max(1, len(first_pass) - 1)
    if (own := Placement.of(first.axes[3:], first.axes[:3], first.corner, step)) is None:
        return None
    in_line = are_in_line([frame.corner for frame in frames], own.axes, first.spacing)
    return replace(own, origin=own.origin if in_line else None, frame=first.file.frame_of_reference)


def _slice_step(frames: Sequence[Frame]) -> float | None:
    """The positions fall back where another pass begins."""
    steps = np.diff([frame.position or 0 for frame in frames])
    steps = steps[steps > 0]
    return (
        float(f"{steps.mean():.5g}") if len(steps) and np.ptp(steps) < 0.05 * steps.mean() else None
    )


def _is_inverted(file: File) -> bool:
    return bool(file.layout.get("PhotometricInterpretation") == "MONOCHROME1")


def _require_readable(file: File) -> None:
    layout, syntax = file.layout, file.layout.file_meta.TransferSyntaxUID
    if file.in_colour:
        raise FileFormatError(f"{file.path} is in colour; give greyscale images")
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise FileFormatError(
            f"{file.path} has the transfer syntax {syntax.name}, which pydicom cannot decode; "
            "export it uncompressed"
        ) from None
    only_pylibjpeg = syntax == JPEGExtended12Bit and layout.get("BitsStored", 8) > 8
    if not decoder.is_available or (
        only_pylibjpeg and "pylibjpeg" not in decoder.available_plugins
    ):
        raise MissingPackageError(
            f"{file.path} needs a decoder for {syntax.name}; run: pip install "
            "'pylibjpeg[libjpeg,openjpeg]'"
        )


@contextlib.contextmanager
def _explaining_decoders(file: File) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # pydicom's has a heading, and a line from each decoder
        syntax, (_, *causes) = file.layout.file_meta.TransferSyntaxUID, str(error).splitlines()
        if not causes:
            raise
        raise FileFormatError(
            f"{file.path} has pixel data that is not valid {syntax.name}: {causes[0].strip()}"
        ) from error


def _stored(file: File, indices: list[int]) -> Iterable[tuple[int, Array]]:
    syntax = file.layout.file_meta.TransferSyntaxUID
    if syntax.is_deflated:  # the header and the pixels are one compressed stream
        whole = pydicom.dcmread(file.path, force=True)
        return zip(indices, iter_pixels(whole, indices=indices), strict=True)
    if file.count == 1:  # straight to the pixels, without parsing the header again
        with file.path.open("rb") as stream:
            stream.seek(file.offset)
            rest = list(
                data_element_generator(stream, syntax.is_implicit_VR, syntax.is_little_endian)
            )
        if (image := _plain_image(file.layout, rest)) is not None:
            return [(0, image)]
        dataset = Dataset({each.tag: each for each in (*rest, *file.layout.values())})
        dataset.file_meta = file.layout.file_meta
        return [(0, get_decoder(syntax).as_array(dataset)[0])]
    # To find one compressed frame by its index, pydicom may have to go through all before it.
    read = range(indices[-1] + 1) if syntax.is_compressed else indices
    images = iter_pixels(
        file.path, indices=None if syntax.is_compressed else indices, transfer_syntax_uid=syntax
    )
    wanted = set(indices)
    return (pair for pair in ((index, next(images)) for index in read) if pair[0] in wanted)


def _plain_image(layout: Dataset, elements: Sequence[Any]) -> Array | None:
    """The usual slice, whose 16-bit pixels need no decoder. pydicom judges every other."""
    rows, columns = layout.Rows, layout.Columns
    bits, signed = layout.get("BitsStored"), layout.get("PixelRepresentation")
    if not (
        layout.file_meta.TransferSyntaxUID in (ExplicitVRLittleEndian, ImplicitVRLittleEndian)
        and (layout.BitsAllocated, layout.get("SamplesPerPixel")) == (16, 1)
        and bits in range(1, 17)
        and signed in (0, 1)
        and layout.get("PhotometricInterpretation") in ("MONOCHROME1", "MONOCHROME2")
        and layout.get("NumberOfFrames", 1) == 1
        and [each.tag for each in elements] == [_PIXEL_DATA]
        and len(elements[0].value or b"") == 2 * rows * columns
    ):
        return None
    image = np.frombuffer(elements[0].value, "<i2" if signed else "<u2").reshape(rows, columns)
    unused = 16 - bits  # these can hold an overlay, or anything
    return image << unused >> unused if unused else image


def _values(frame: Frame, stored: Array) -> Array:
    if stored.shape != frame.shape:
        raise FileFormatError(f"{frame.file.path} holds more pixels than its header describes")
    if frame.file.layout.get("PhotometricInterpretation") == "PALETTE COLOR":
        return grey(frame.file.path, apply_color_lut(stored, frame.file.layout))
    return _in_real_units(frame, stored)


def _in_real_units(frame: Frame, stored: Array) -> Array:
    if tables := frame.file.layout.get("ModalityLUTSequence"):
        return _through_table(stored, tables[0])
    if frame.rescale is None:
        raise FileFormatError(
            f"{frame.file.path} maps its values by a table or in pieces; export it with one slope"
        )
    return rescaled(stored, *frame.rescale)


def _through_table(stored: Array, table: Dataset) -> Array:
    """pydicom's own cannot read 8-bit entries that are packed two to a word."""
    length, first, _ = table.LUTDescriptor
    entries = table.LUTData
    if isinstance(entries, bytes):
        entries = np.frombuffer(entries, "<u2" if len(entries) >= 2 * (length or 65536) else "u1")
    return np.asarray(np.take(entries, stored.astype(np.intp) - first, mode="clip"), np.uint16)


def _padding(frame: Frame) -> tuple[float, float] | None:
    layout = frame.file.layout
    with blaming(frame.file.path):
        if not isinstance(value := layout.get("PixelPaddingValue"), int):
            return None
        limit = layout.get("PixelPaddingRangeLimit")
        stored = np.array([value, limit if isinstance(limit, int) else value])
        if layout.get("PixelRepresentation") == 1:  # some files write a negative value as unsigned
            stored = stored.astype(np.int16)
        low, high = sorted(_in_real_units(frame, stored).tolist())
    return low, high
