"""Where a stack's pixels lie in the object, as far as its headers say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dprime._support.arguments import Floats, Point

#: Places that are nearer than this share of a pixel are one.
SAME_PLACE = 0.5
_SAME_DIRECTION = 1e-3


@dataclass(frozen=True, eq=False)
class Placement:
    """In millimetres towards the patient's left, back and head, as in DICOM.

    `axes` are the unit steps down and across an image. `origin` is the centre of the first pixel,
    or None if the images have none in common. `step` leads from one slice to the next. Coordinates
    of different `frame`s need not have one zero.
    """

    axes: Floats
    origin: Floats | None = None
    step: Floats | None = None
    frame: str = ""

    @classmethod
    def of(
        cls, down: ArrayLike, across: ArrayLike, origin: ArrayLike, step: ArrayLike | None = None
    ) -> "Placement | None":
        axes, corner = np.array([down, across], float), np.array(origin, float)
        lengths = np.linalg.norm(axes, axis=1, keepdims=True)
        if not (np.isfinite([*axes, corner]).all() and lengths.all()):
            return None
        stepped = step is not None and np.isfinite(step).all() and np.any(step)
        return cls(axes / lengths, corner, np.array(step, float) if stepped else None)

    @property
    def has_origin(self) -> bool:
        """A program that knows no geometry writes an origin of zero."""
        return self.origin is not None and bool((self.axes @ self.origin).round(3).any())

    @property
    def shear(self) -> float:
        """How far each slice lies to the side of the last, as with a tilted gantry."""
        return 0 if self.step is None else float(np.linalg.norm(self.axes @ self.step))

    def code(self, *, with_slices: bool = False) -> str:
        """Where the columns, the rows and the slices run to, such as RAS."""
        steps = [*self.axes[::-1], *([self.step] if with_slices and self.step is not None else [])]
        mains = [int(np.abs(step).argmax()) for step in steps]
        ends = (("RL", "AP", "IS")[main] for main in mains)
        return "".join(
            pair[int(step[main] > 0)] for pair, step, main in zip(ends, steps, mains, strict=True)
        )

    def may_share_frame(self, other: "Placement | None") -> bool:
        return other is not None and (self.frame == other.frame or not (self.frame and other.frame))

    def is_turned_from(self, other: "Placement", *, with_slices: bool = False) -> bool:
        """Whether the same plane is mirrored or turned. Two scans may have any orientation."""
        if not self.may_share_frame(other):
            return False
        planes = [set(np.abs(each.axes).argmax(axis=1)) for each in (self, other)]
        codes = (each.code(with_slices=with_slices) for each in (self, other))
        return planes[0] == planes[1] and any(map(str.__ne__, *codes))


def common(placements: Sequence[Placement | None], spacing: Point | None) -> Placement | None:
    """The first, without what the others contradict."""
    known = [each for each in placements if each is not None]
    if len(known) < len(placements) or len({each.code() for each in known}) > 1:
        return None
    first = known[0]
    origins = [each.origin for each in known if each.origin is not None]
    agree = (
        len(origins) == len(known)
        and np.ptp([each.axes for each in known], axis=0).max() < _SAME_DIRECTION
        and are_in_line(origins, first.axes, spacing)
    )
    frame = " ".join(sorted({each.frame for each in known})).strip()
    return replace(first, origin=first.origin if agree else None, frame=frame)


def are_in_line(origins: ArrayLike, axes: Floats, spacing: Point | None) -> bool:
    """Whether images from these origins lie straight above one another."""
    spread = np.ptp(np.asarray(origins) @ axes.T, axis=0)
    return bool((spread < SAME_PLACE * np.array(spacing or 0)).all())
