"""One DICOM series, through pydicom. Only pixels and geometry leave this module."""

import collections
import filecmp
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.datadict import keyword_for_tag
from pydicom.filereader import read_dataset
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import as_pixel_options, pixel_array
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from dprime._arguments import Array, Point, Shape
from dprime.errors import FileFormatError, MissingPackageError
from dprime.files.volume import MOST_COMPRESSION, Volume, blaming, require_bytes, rescaled

_SUFFIXES = (".dcm", ".dicom", ".ima")
_MOST_FRAMES = 1 << 20


@dataclass(frozen=True)
class _Frame:
    path: Path
    layout: Dataset  # the part of the header that describes the pixels
    offset: int  # of the pixel data's element
    index: int | None  # None in a file of one frame
    series: str
    instance: str
    shape: Shape
    spacing: Point | None
    orientation: tuple[float, ...]
    position: float
    number: tuple[int, int]
    rescale: tuple[float, float]
    inverted: bool


def is_dicom(path: Path) -> bool:
    with blaming(path), path.open("rb") as stream:
        start = stream.read(132)
    # Old files lack the preamble, and begin with a tag of group 2 or 8.
    bare = not path.suffix.strip(".0123456789") and start[:2] in (b"\2\0", b"\b\0")
    return start[128:] == b"DICM" or path.suffix.lower() in _SUFFIXES or bare


def open_dicom(paths: Sequence[Path], where: Path) -> Volume:
    frames: list[_Frame] = []
    seen: dict[str, Path] = {}
    names: dict[str, str] = {}
    for path in paths:
        with blaming(path):
            with path.open("rb") as stream:
                header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
                found = _frames(path, header, stream.tell())
            if not found:
                continue
            # A second copy of a file would count as a second image.
            original = seen.setdefault(found[0].instance, path)
            if original == path or not filecmp.cmp(original, path, shallow=False):
                frames += found
            number, description = header.get("SeriesNumber"), header.get("SeriesDescription", "")
            names.setdefault(found[0].series, f"series {number} {description!r}, such as {path}")
    if not frames:
        raise FileFormatError(f"{where} holds DICOM files, but no image")
    if len(names) > 1:
        counts = collections.Counter(frame.series for frame in frames)
        listed = "".join(f"\n  {counts[uid]} images of {name}" for uid, name in names.items())
        raise FileFormatError(f"{where} holds {len(names)} series; give each a folder:{listed}")
    first = frames[0]
    for frame in frames:
        for what, own, usual in (
            ("sizes", frame.shape, first.shape),
            ("pixel spacings", frame.spacing or (0, 0), first.spacing or (0, 0)),
            ("orientations", frame.orientation, first.orientation),
        ):
            if max(abs(a - b) for a, b in zip(own, usual, strict=True)) > 1e-3:
                raise FileFormatError(
                    f"mixed {what}: {frame.path} has {own} and {first.path} has {usual}"
                )
    ordered = _in_scan_order(frames)
    contents: dict[Path, list[int]] = {frame.path: [] for frame in ordered}
    for number, frame in sorted(enumerate(ordered), key=lambda pair: pair[1].index or 0):
        contents[frame.path].append(number)
    return Volume(
        files=tuple(contents),
        count=len(ordered),
        shape=first.shape,
        spacing=first.spacing,
        slices=lambda: map(_slice, ordered),
        inverted=first.inverted,
        contents=contents,
        padding=_padding(first),
    )


def _padding(frame: _Frame) -> tuple[float, float] | None:
    layout = frame.layout
    with blaming(frame.path):
        if not isinstance(value := layout.get("PixelPaddingValue"), int):
            return None
        stored = np.array([value, layout.get("PixelPaddingRangeLimit") or value])
        if layout.get("PixelRepresentation") == 1:  # some files write a negative value as unsigned
            stored = stored.astype(np.int16)
        low, high = sorted(_in_real_units(frame, stored).tolist())
    return low, high


def _in_scan_order(frames: list[_Frame]) -> list[_Frame]:
    """By position. Repeated passes follow one another, so that neighbours stay neighbours."""
    visits: collections.Counter[float] = collections.Counter()
    keyed = []
    for frame in sorted(frames, key=lambda frame: frame.number):
        visits[frame.position] += 1
        keyed.append(((visits[frame.position], frame.position), frame))
    return [frame for _, frame in sorted(keyed, key=lambda pair: pair[0])]


def _frames(path: Path, header: Dataset, offset: int) -> list[_Frame]:
    meta = header.file_meta
    if "Rows" not in header or "BitsAllocated" not in header:
        kind = meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
        if kind is None or "Image Storage" in kind.name or len(header) == 0:
            raise FileFormatError(f"{path} is truncated or is not DICOM: it describes no image")
        return []  # a report, a directory or the like
    if header.get("SamplesPerPixel", 1) != 1:
        raise FileFormatError(f"{path} is in colour; give greyscale images")
    count = int(header.get("NumberOfFrames") or 1)
    shape, size = (int(header.Rows), int(header.Columns)), path.stat().st_size
    syntax = meta.get("TransferSyntaxUID")
    if syntax is not None and syntax.is_compressed:
        _require_decoder(path, syntax)
        require_bytes(path, 8 * count, size)
    else:
        ratio = MOST_COMPRESSION if syntax is not None and syntax.is_deflated else 1
        require_bytes(path, count * shape[0] * shape[1] * header.BitsAllocated // 8, size * ratio)
    if count > _MOST_FRAMES:
        raise FileFormatError(f"{path} claims {count:,} frames; the limit is {_MOST_FRAMES:,}")
    layout = header.group_dataset(0x0028)
    layout.update(header.group_dataset(0x7FE0))
    layout.file_meta = meta
    if syntax is None:
        implicit = header.original_encoding[0]
        meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
    indices = range(count) if count > 1 else [None]
    return [_frame(path, header, layout, offset, index) for index in indices]


def _frame(path: Path, header: Dataset, layout: Dataset, offset: int, index: int | None) -> _Frame:
    def value(group: str, keyword: str, default: Any) -> Any:
        """Enhanced files keep a value with its frame or shared; others keep it at the top."""
        holders = [
            sequence[place].get(group)
            for name, place in (("PerFrame", index or 0), ("Shared", 0))
            if (sequence := header.get(f"{name}FunctionalGroupsSequence"))
        ]
        for holder in [*(items[0] for items in holders if items), header]:
            if holder.get(keyword) not in (None, ""):
                return holder.get(keyword)
        return default

    pitch = value("PixelMeasuresSequence", "PixelSpacing", header.get("ImagerPixelSpacing"))
    axes = np.array(value("PlaneOrientationSequence", "ImageOrientationPatient", [0] * 6), float)
    corner = np.array(value("PlanePositionSequence", "ImagePositionPatient", [0] * 3), float)
    normal = np.cross(axes[:3], axes[3:]) if axes.any() else np.array([0, 0, 1])
    return _Frame(
        path=path,
        layout=layout,
        offset=offset,
        index=index,
        series=str(header.get("SeriesInstanceUID", "")),
        instance=str(header.get("SOPInstanceUID", "")),
        shape=(int(header.Rows), int(header.Columns)),
        spacing=(float(pitch[0]), float(pitch[1])) if pitch and min(pitch) > 0 else None,
        orientation=tuple(axes.tolist()),
        position=round(float(normal @ corner), 3),
        number=(int(header.get("AcquisitionNumber") or 0), int(header.get("InstanceNumber") or 0)),
        rescale=(
            float(value("PixelValueTransformationSequence", "RescaleSlope", 1)),
            float(value("PixelValueTransformationSequence", "RescaleIntercept", 0)),
        ),
        inverted=header.get("PhotometricInterpretation") == "MONOCHROME1",
    )


def _require_decoder(path: Path, syntax: Any) -> None:
    decoder = get_decoder(syntax)
    if not decoder.is_available:
        options = "; ".join(decoder.missing_dependencies)
        raise MissingPackageError(
            f"{path} needs a decoder for {syntax.name}; install one: {options}"
        )


def _slice(frame: _Frame) -> Array:
    with blaming(frame.path):
        stored = _stored(frame)
        if stored.shape != frame.shape:
            raise FileFormatError(f"{frame.path} holds more pixels than its header describes")
        return _in_real_units(frame, stored)


def _in_real_units(frame: _Frame, stored: Array) -> Array:
    if tables := frame.layout.get("ModalityLUTSequence"):
        return _through_table(stored, tables[0])
    return rescaled(stored, *frame.rescale)


def _stored(frame: _Frame) -> Array:
    """Goes straight to the pixels, without parsing the header again."""
    syntax = frame.layout.file_meta.TransferSyntaxUID
    if syntax.is_deflated:  # the header and the pixels are one compressed stream
        return pixel_array(pydicom.dcmread(frame.path, force=True), index=frame.index)
    with frame.path.open("rb") as stream:
        stream.seek(frame.offset)
        if frame.index is None:
            dataset = read_dataset(stream, syntax.is_implicit_VR, syntax.is_little_endian)
            dataset.update(frame.layout)
            dataset.file_meta = frame.layout.file_meta
            return pixel_array(dataset)
        # The other frames stay on disk.
        element = stream.read(8 if syntax.is_implicit_VR else 12)
        tag = struct.unpack("<HH" if syntax.is_little_endian else ">HH", element[:4])
        options = as_pixel_options(frame.layout, pixel_keyword=keyword_for_tag(tag))
        options["pixel_vr"] = "OW" if syntax.is_implicit_VR else element[4:6].decode()
        return get_decoder(syntax).as_array(stream, index=frame.index, **options)[0]


def _through_table(stored: Array, table: Dataset) -> Array:
    length, first, _ = table.LUTDescriptor
    entries = table.LUTData
    if isinstance(entries, bytes):
        entries = np.frombuffer(entries, "<u2" if len(entries) >= 2 * (length or 65536) else "u1")
    return np.asarray(np.take(entries, stored.astype(np.intp) - first, mode="clip"), np.uint16)
