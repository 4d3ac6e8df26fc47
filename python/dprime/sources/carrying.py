"""Carries places and lengths from the reference set's pixels to those of another set."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from dprime._support.arguments import Array, Floats, Point, Shape
from dprime.cases.cases import same_spacing
from dprime.errors import PremiseError
from dprime.files.placement import SAME_PLACE, Placement
from dprime.files.volume import Volume
from dprime.pixels.geometry import middle
from dprime.sources.volumes import class_slices, volume_of, voxel_of
from dprime.specs.sets import ImageSet

_ROUNDING = 0.01  # of a header's lengths and directions


class _Slices(NamedTuple):
    """A slice of a reference case is `scale` x that + `shift` here."""

    scale: float = 1
    shift: float | None = 0


@dataclass(frozen=True, eq=False)
class Carrier:
    """A place in the reference's images is `matrix` @ that + `shift` in images of `shape`.

    A shift is None where nothing says what it is, and `unknown` then says why.
    """

    shape: Shape
    matrix: Floats
    shift: Floats | None
    slices: _Slices = _Slices()  # noqa: RUF009  # a tuple
    unknown: str = ""

    @property
    def zoom(self) -> float:
        """The number of these pixels along one of the reference's."""
        return math.sqrt(abs(np.linalg.det(self.matrix)))

    @property
    def moves(self) -> bool:
        return self.shift is None or bool(self.shift.any() or (self.matrix != np.eye(2)).any())

    def pixels(self, length: float) -> int:
        return max(1, round(length * self.zoom))

    def place(self, at: Point) -> Point:
        *depth, row, column = at
        if depth and self.slices.shift is None:
            raise PremiseError(
                "its cases differ from the reference's in depth or order, and the headers do not "
                "say where their slices lie. Give the set the center at which it shows the first "
                "target"
            )
        slices = [self.slices.scale * each + (self.slices.shift or 0) for each in depth]
        return (*slices, *(self.matrix @ (row, column) + self._known_shift()).round(6).tolist())

    def image(self, image: Array, order: Literal[0, 1]) -> Array:
        """An image on the reference's grid, interpolated to this one by a spline of `order`."""
        if not self.moves:
            return image
        inverse = np.linalg.inv(self.matrix)
        offset = -inverse @ self._known_shift()
        return np.asarray(
            ndimage.affine_transform(
                image, inverse, offset, self.shape, None, order, "grid-constant"
            )
        )

    def shows(self, shape: Shape, margin: float) -> Array:
        """Which pixels of the reference's `shape` lie in these images, `margin` of them inside."""
        places = np.einsum("ij,jrc->rci", self.matrix, np.indices(shape)) + self._known_shift()
        reach = np.array(middle(self.shape)) - margin * self.zoom
        return np.asarray((np.abs(places - middle(self.shape)) <= reach).all(axis=-1))

    def turned(self, array: Array) -> Array:
        """An image or a volume, mirrored or turned as these images are from the reference's."""
        swapped = bool(np.abs(self.matrix[0]).argmax())
        array = array.swapaxes(-1, -2) if swapped else array
        steps = (self.slices.scale, *np.diag(self.matrix[:, ::-1] if swapped else self.matrix))
        return np.flip(array, tuple(axis for axis in range(-array.ndim, 0) if steps[axis] < 0))

    def _known_shift(self) -> Floats:
        if self.shift is None:
            raise PremiseError(
                f"{self.unknown}. Give the set the center at which it shows the first target, "
                "or rows of its own in a table of positions"
            )
        return self.shift


def carrier(reference: ImageSet, images: ImageSet, first_target: Point | None) -> Carrier:
    """The set's own `center` says where it has the reference's place `first_target`."""
    ours, theirs = volume_of(images, "absent"), volume_of(reference, "absent")
    if images is reference:
        return Carrier(ours.shape, np.eye(2), np.zeros(2))
    stated = _by_headers(theirs, ours)
    matrix, shift = stated or _by_fields(theirs, ours)
    if np.abs(matrix @ matrix.T / abs(np.linalg.det(matrix)) - np.eye(2)).max() > 2 * _ROUNDING:
        raise PremiseError(
            f"its pixels of {ours.spacing} mm have another shape than the reference's, of "
            f"{theirs.spacing}"
        )
    if np.abs(matrix - matrix.round()).max() < _ROUNDING / 2 and same_spacing(
        *(each.spacing and sorted(each.spacing) for each in (ours, theirs))
    ):
        matrix = matrix.round()  # what is left is the headers' rounding
        if shift is not None and np.abs(shift - shift.round()).max() < 5 * _ROUNDING:
            shift = shift.round()
    slices = (
        _through(reference, images, by_headers=bool(stated)) if images.volumetric else _Slices()
    )
    if images.center and first_target:
        shift = images.center[-2:] - matrix @ first_target[-2:]
        if len(images.center) == len(first_target) == 3:
            slices = slices._replace(shift=images.center[0] - slices.scale * first_target[0])
    return Carrier(ours.shape, matrix, shift, slices, _why_unknown(theirs, ours))


def _by_headers(reference: Volume, own: Volume) -> tuple[Floats, Floats] | None:
    """Origins are believed if both are real and of one frame, or if the fields share a centre."""
    first, second = reference.placement, own.placement
    if not (first and second and reference.spacing and own.spacing):
        return None
    turn = second.axes @ first.axes.T
    if first.origin is None or second.origin is None or abs(np.linalg.det(turn)) < 1 - _ROUNDING:
        return None
    matrix = turn * reference.spacing / np.reshape(own.spacing, (2, 1))
    shift = second.axes @ (first.origin - second.origin) / own.spacing
    off_centre = np.abs(matrix @ middle(reference.shape) + shift - middle(own.shape))
    reach = np.maximum(own.shape, np.abs(matrix) @ reference.shape) / 2
    one_frame = first.may_share_frame(second)
    real = first.has_origin and second.has_origin and one_frame and (off_centre < reach).all()
    centred = (off_centre < SAME_PLACE * max(1, np.abs(matrix).max())).all()
    return (matrix, shift) if real or (centred and (one_frame or np.trace(turn) > 1)) else None


def _by_fields(reference: Volume, own: Volume) -> tuple[Floats, Floats | None]:
    """Fields of one size are taken to be the same field. Simulated noise is alike everywhere."""
    if reference.spacing and own.spacing:
        zooms = np.divide(reference.spacing, own.spacing)
    elif reference.shape == own.shape:
        zooms = np.ones(2)
    else:
        raise PremiseError(
            f"it has {own.shape} pixels and the reference {reference.shape}; give both their "
            "spacing_mm"
        )
    if same_spacing(reference.spacing, own.spacing):
        zooms = np.ones(2)
    if _are_turned(reference, own):
        raise PremiseError(
            f"{_orientations(reference, own)}, and their origins do not show them to be one "
            "field; save both in one orientation"
        )
    alike = (np.abs(zooms * reference.shape - own.shape) < SAME_PLACE * max(1, *zooms)).all()
    shift = middle(own.shape) - zooms * middle(reference.shape)
    return np.diag(zooms), shift if alike or (reference.simulated and own.simulated) else None


def _are_turned(reference: Volume, own: Volume) -> bool:
    first, second = reference.placement, own.placement
    return bool(first and second and first.is_turned_from(second))


def _orientations(reference: Volume, own: Volume) -> str:
    first, second = (
        each.placement.code(with_slices=True) for each in (reference, own) if each.placement
    )
    return f"{own.example} is stored as {second} and the reference's {reference.example} as {first}"


def _why_unknown(reference: Volume, own: Volume) -> str:
    first, second = (
        "{:.4g} x {:.4g} mm".format(*np.multiply(each.shape, each.spacing or 1))
        for each in (reference, own)
    )
    return (
        f"its field of view is {second} and the reference's {first}, and the headers do not say "
        "where one lies in the other"
    )


class _Case(NamedTuple):
    """The first case of a set. `depth` is NaN if the others have another."""

    step_mm: float
    depth: float
    placement: Placement | None
    first_slice: int

    @classmethod
    def of(cls, images: ImageSet) -> "_Case":
        volume, _, runs = class_slices(images)[0]
        depth = len(runs[0]) if len(set(map(len, runs))) == 1 else math.nan
        step_mm = voxel_of(images)[0] * (volume.spacing or (1, 1))[1]
        return cls(step_mm, depth, volume.placement, runs[0].start)

    def line(self) -> tuple[ArrayLike, Floats] | None:
        """Where its first slice lies, and the step to the next."""
        own = self.placement
        if own is None or own.step is None:
            return None
        return (
            math.nan if own.origin is None else own.origin + self.first_slice * own.step
        ), own.step


def _through(reference: ImageSet, images: ImageSet, *, by_headers: bool) -> _Slices:
    first, second = _Case.of(reference), _Case.of(images)
    both_known = all(volume_of(each, "absent").spacing for each in (reference, images))
    scale = first.step_mm / second.step_mm if both_known else 1
    scale = 1 if math.isclose(scale, 1, rel_tol=_ROUNDING) else scale
    theirs, ours = first.line(), second.line()
    if theirs and ours and first.placement and first.placement.may_share_frame(second.placement):
        scale = math.copysign(scale, theirs[1] @ ours[1])
    if scale == 1 and not abs(first.depth - second.depth) > 0:
        return _Slices()  # cases of one shape need not be of one patient
    if (
        theirs
        and ours
        and by_headers
        and reference.slices_per_case == images.slices_per_case == "all"
    ):
        shift = np.sum(np.subtract(theirs[0], ours[0]) * ours[1]) / (ours[1] @ ours[1])
        if 0 <= scale * (first.depth - 1) / 2 + shift <= second.depth - 1:
            return _Slices(scale, round(float(shift), 2))
    alike = abs(scale * first.depth - second.depth) < SAME_PLACE * max(1, scale)
    return _Slices(scale, (scale - 1) / 2 if alike else None)
