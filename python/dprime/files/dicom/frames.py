"""What a DICOM header says of each of its frames."""

import datetime
import functools
import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.uid import (
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    JPEGBaseline8Bit,
    JPEGExtended12Bit,
)

from dprime._support.arguments import Array, Point, Shape
from dprime._support.messages import tidy
from dprime.errors import FileFormatError
from dprime.files.acquisition import Acquisition
from dprime.files.dicom.header import Header
from dprime.files.reading import MOST_COMPRESSION, blaming, require_bytes
from dprime.files.series import Earlier
from dprime.files.technique import Technique

_MOST_FRAMES = 1 << 20
_OF_ACQUISITION = (
    *("Modality", "Manufacturer", "ManufacturerModelName", "DeviceSerialNumber", "StationName"),
    *("AcquisitionDate", "SeriesDate", "StudyDate"),
)
_DIGEST_LENGTH = 12
_ALWAYS_LOSSY = (JPEGBaseline8Bit, JPEGExtended12Bit)


@dataclass(frozen=True, eq=False)
class File:
    path: Path
    layout: Dataset  # the part of the header that describes the pixels
    offset: int  # of the pixel data's element
    count: int
    series: str
    series_number: int
    description: str
    instance: str
    frame_of_reference: str
    annotated: bool
    acquisition: Acquisition

    @property
    def in_colour(self) -> bool:
        return bool(self.layout.get("SamplesPerPixel", 1) != 1)


@dataclass(frozen=True, eq=False)
class Frame:
    """`traits` are what two frames of one stack must have in common, by their names.

    `axes` are the directions across and down, and `corner` is the first pixel's place. `rescale` is
    None if real values are given in a form that is not read.
    """

    file: File
    index: int
    shape: Shape
    spacing: Point | None
    axes: tuple[float, ...]
    corner: tuple[float, ...]
    position: float | None
    acquisition: int
    number: int
    rescale: tuple[float, float] | None
    technique: Technique
    traits: Mapping[str, Any]


def frames_in(path: Path, earlier: Earlier | None) -> list[Frame]:
    """A report, a directory or the like has no frames."""
    with blaming(path), path.open("rb") as stream:
        dataset = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        if not _describes_image(path, dataset):
            return []
        header = Header(dataset)
        file = _file(path, header, stream.tell())
        # pydicom goes through all of a sequence's items each time that it is asked for.
        own, shared = (
            list(header.get(f"{name}FunctionalGroupsSequence") or ())
            for name in ("PerFrame", "Shared")
        )
        common = _Attributes(shared[:1], header)
        return [
            _frame(file, index, common.within(own[index]) if own else common, earlier)
            for index in range(file.count)
        ]


def _describes_image(path: Path, header: Dataset) -> bool:
    if "Rows" in header and "BitsAllocated" in header:
        return True
    kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
    if not kind or "Image Storage" in kind.name or len(header) == 0:
        raise FileFormatError(f"{path} is truncated or is not DICOM: it describes no image")
    return False


def _file(path: Path, header: Header, offset: int) -> File:
    meta, size = header.dataset.file_meta, path.stat().st_size
    if not meta.get("TransferSyntaxUID"):
        implicit = header.dataset.original_encoding[0]
        meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
    syntax, count = meta.TransferSyntaxUID, _number(header.get("NumberOfFrames") or 1)
    if count is None:
        raise FileFormatError(f"{path} has a NumberOfFrames that is not a number")
    if syntax.is_transfer_syntax and not syntax.is_compressed:
        pixels = int(count) * math.prod(map(header.get, ("Rows", "Columns", "BitsAllocated"))) // 8
        if offset == size and not syntax.is_deflated:
            raise FileFormatError(f"{path} has a header, and no pixels after it")
        require_bytes(path, pixels, size * (MOST_COMPRESSION if syntax.is_deflated else 1))
    else:
        require_bytes(path, 8 * int(count), size)
    if count > _MOST_FRAMES:
        raise FileFormatError(f"{path} claims {count:,.0f} frames; the limit is {_MOST_FRAMES:,}")
    return File(
        path=path,
        layout=header.layout(),
        offset=offset,
        count=max(1, int(count)),
        series=str(header.get("SeriesInstanceUID") or ""),
        series_number=int(_number(header.get("SeriesNumber")) or 0),
        description=_text(header.get("SeriesDescription")),
        instance=str(header.get("SOPInstanceUID") or ""),
        frame_of_reference=str(header.get("FrameOfReferenceUID") or ""),
        annotated=_is_annotated(header),
        acquisition=_acquisition(*(_text(header.get(keyword)) for keyword in _OF_ACQUISITION)),
    )


@functools.lru_cache(maxsize=1)
def _acquisition(
    modality: str, maker: str, model: str, serial: str, station: str, *dates: str
) -> Acquisition:
    """A station can be renamed, and so counts only where there is no serial number."""
    names = [maker, model, serial or station]
    digest = hashlib.sha256("\n".join(names).encode()).hexdigest()[:_DIGEST_LENGTH]
    try:
        date = datetime.date.fromisoformat(next(filter(None, dates), ""))
    except ValueError:
        date = None
    return Acquisition(modality.upper(), digest if any(names) else "", date)


def _is_annotated(header: Header) -> bool:
    """Captured screens and ultrasound images usually are, unless they say otherwise."""
    if stated := _text(header.get("BurnedInAnnotation")):
        return stated.upper() != "NO"
    kind = getattr(header.get("SOPClassUID"), "name", "")
    return "Secondary Capture" in kind or "Ultrasound" in kind


class _Attributes:
    """An enhanced file keeps a value in a group, a frame's own or shared; others, at the top."""

    def __init__(self, groups: list[Dataset], header: Header) -> None:
        self._groups, self._header = groups, header

    def within(self, frame: Dataset) -> "_Attributes":
        return _Attributes([frame, *self._groups], self._header)

    def get(self, keyword: str, group: str = "") -> Any:
        for each in self._groups if group else ():
            items = each.get(f"{group}Sequence")
            if items and (value := items[0].get(keyword)) not in (None, ""):
                return value
        value = self._header.get(keyword)
        return None if isinstance(value, str) and not value else value

    def items(self, group: str) -> list[Dataset]:
        found = (each.get(f"{group}Sequence") for each in self._groups)
        return list(next(filter(None, found), None) or self.get(f"{group}Sequence") or ())

    def number(self, keyword: str, group: str = "") -> float | None:
        return _number(self.get(keyword, group))

    def numbers(self, keyword: str, group: str = "") -> tuple[float, ...]:
        return tuple(float(each) for each in _values(self.get(keyword, group)))


def _frame(file: File, index: int, header: _Attributes, earlier: Earlier | None) -> Frame:
    axes = header.numbers("ImageOrientationPatient", "PlaneOrientation")
    corner = header.numbers("ImagePositionPatient", "PlanePosition")
    normal = _normal(axes)
    shape, spacing = (header.get("Rows"), header.get("Columns")), _spacing(header)
    technique, position = _technique(header, file), float(normal @ corner) if corner else None
    rescale, traits = _rescale(header), _contrast(header, index)
    mapped = rescale == (1, 0) and earlier != "stimuli"
    if earlier != "stimuli":
        position = _place_in_file(header, file, index) if position is None else position
        traits |= _further_contrast(header, index)
    acquisition = header.number("FrameAcquisitionNumber", "FrameContent")
    geometry: dict[str, Any] = {
        "size": shape,
        "pixel spacing": spacing,
        "orientation": axes or None,
    }
    if position is not None:  # radiographs of one series can differ in these by automatic control
        geometry |= {"kVp": technique.kvp, "thickness": technique.thickness_mm}
    return Frame(
        file=file,
        index=index,
        shape=shape,
        spacing=spacing,
        axes=axes,
        corner=corner,
        position=position,
        acquisition=int(acquisition or header.number("AcquisitionNumber") or 0),
        number=int(header.number("InstanceNumber") or 0),
        rescale=_real_world_line(header) if mapped else rescale,
        technique=technique,
        traits=traits | {"kernel": technique.kernel} | geometry,
    )


def _rescale(header: _Attributes) -> tuple[float, float]:
    slope, intercept = (
        header.get(f"Rescale{name}", "PixelValueTransformation") for name in ("Slope", "Intercept")
    )
    return 1.0 if slope is None else float(slope), float(intercept or 0)


def _real_world_line(header: _Attributes) -> tuple[float, float] | None:
    """Further mappings of the same values are in other units, and those of others are pieces."""
    if not (mappings := header.items("RealWorldValueMapping")):
        return 1.0, 0.0
    first, *others = mappings
    slope, start = _number(first.get("RealWorldValueSlope")), "RealWorldValueFirstValueMapped"
    if slope is None or any(each.get(start) != first.get(start) for each in others):
        return None
    return slope, _number(first.get("RealWorldValueIntercept")) or 0


def _place_in_file(header: _Attributes, file: File, index: int) -> float | None:
    """The slices of a SPECT volume have numbers and a spacing, and no positions."""
    if file.count == 1 or not (step := header.number("SpacingBetweenSlices", "PixelMeasures")):
        return None
    return abs(step) * (_of_frame(header, "SliceVector", index) or index + 1)


def _of_frame(header: _Attributes, vector: str, index: int) -> float | None:
    values = _values(header.get(vector))
    return float(values[index]) if index < len(values) else None


@functools.lru_cache(maxsize=1)
def _normal(axes: tuple[float, ...]) -> Array:
    return np.cross(axes[:3], axes[3:]) if any(axes) else np.array([0, 0, 1])


def _contrast(header: _Attributes, index: int) -> dict[str, Any]:
    """What a pixel's value stands for."""
    kinds = (header.get("FrameType", f"{modality}ImageFrameType") for modality in ("CT", "MR"))
    kind = _values(next(filter(None, kinds), None) or header.get("ImageType"))[2:4]
    energy = header.get("MultienergyCTCharacteristicsSequence")
    return {
        "type": _text([*kind, header.get("ComplexImageComponent", "MRImageFrameType")]) or None,
        "echo": header.numbers("EchoNumbers") or None,
        "echo time": header.number("EffectiveEchoTime", "MREcho") or header.number("EchoTime"),
        "b-value": header.number("DiffusionBValue", "MRDiffusion"),
        "energy window": _of_frame(header, "EnergyWindowVector", index),
        "keV": _number(energy[0].get("MonoenergeticEnergyEquivalent"))
        if energy
        else header.number("MonoenergeticEnergyEquivalent", "MultienergyCTCharacteristics"),
    }


def _further_contrast(header: _Attributes, index: int) -> dict[str, Any]:
    """An experiment of format 2 may have begun on images that differ in these."""
    inversion = header.numbers("InversionTimes", "MRModifier") or header.number("InversionTime")
    return {
        "inversion time": inversion or None,
        "detector": _of_frame(header, "DetectorVector", index),
    }


def _spacing(header: _Attributes) -> Point | None:
    """At the object, where the header gives the magnification, and otherwise at the detector."""

    def pair(keyword: str, group: str = "") -> tuple[float, ...]:
        found = header.numbers(keyword, group)
        return found if len(found) == 2 and min(found) > 0 else ()

    calibrated = pair("PixelSpacing", "PixelMeasures") or pair(
        "ObjectPixelSpacingInCenterOfBeam", "ProjectionPixelCalibration"
    )
    detector = pair("ImagerPixelSpacing", "FramePixelDataProperties")
    magnification = header.number("EstimatedRadiographicMagnificationFactor", "XRayGeometry")
    if not detector:  # a radiotherapy image, whose object is at the machine's axis
        detector, axis = pair("ImagePlanePixelSpacing"), header.number("RadiationMachineSAD")
        magnification = axis and (header.number("RTImageSID") or 0) / axis
    # An uncalibrated radiograph repeats the detector's spacing as its PixelSpacing.
    if calibrated and (calibrated != detector or header.get("PixelSpacingCalibrationType")):
        return calibrated[0], calibrated[1]
    scale = magnification if magnification and magnification > 0 else 1
    return (detector[0] / scale, detector[1] / scale) if detector else None


def _technique(header: _Attributes, file: File) -> Technique:
    def scaled(factor: float, *keywords: str) -> float | None:
        return factor * math.prod(header.number(keyword) or 0 for keyword in keywords) or None

    return Technique(
        kernel=_text(header.get("ConvolutionKernel", "CTReconstruction")) or None,
        kvp=header.number("KVP", "CTXRayDetails") or None,
        exposure_mas=header.number("ExposureInmAs", "CTExposure")
        or scaled(1e-3, "ExposureInuAs")
        or scaled(1, "Exposure")
        or scaled(1e-3, "XRayTubeCurrent", "ExposureTime"),
        ctdivol_mgy=header.number("CTDIvol", "CTExposure") or None,
        thickness_mm=header.number("SliceThickness", "PixelMeasures") or None,
        lossy=header.number("LossyImageCompression") == 1
        or file.layout.file_meta.TransferSyntaxUID in _ALWAYS_LOSSY
        or None,
    )


def _values(value: Any) -> Sequence[Any]:
    return value if isinstance(value, MultiValue | list) else [value] * (value is not None)


def _number(value: Any) -> float | None:
    """Anonymisers leave words in the place of numbers that do not affect the pixels."""
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None


def _text(value: Any) -> str:
    joined = " ".join(str(each) for each in _values(value) if each is not None)
    return tidy("".join(letter if letter.isprintable() else " " for letter in joined))
