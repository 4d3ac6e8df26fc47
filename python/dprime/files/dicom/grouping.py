"""Sorts the frames of an export into series, and each series into the order of its scan."""

import collections
import hashlib
import itertools
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dprime._support.ordering import natural
from dprime.errors import DprimeError
from dprime.files.dicom import decoding
from dprime.files.dicom.frames import Frame, frames_in
from dprime.files.series import Earlier, Series
from dprime.files.technique import Technique

_SAME_DOSE = 1.2  # the ratio of exposures up to which passes belong together

Stack = list[Frame]


def series_in(paths: Sequence[Path], earlier: Earlier | None) -> list[Series]:
    """Series of one number follow the order of their files, which a copy with new UIDs keeps."""
    by_series: dict[tuple[int, str], Stack] = {}
    for frames in _without_copies([own for path in paths if (own := frames_in(path, earlier))]):
        file = frames[0].file
        by_series.setdefault((file.series_number, file.series), []).extend(frames)
    found = []
    ordered = sorted(by_series, key=None if earlier else lambda key: key[0])
    for number, keys in itertools.groupby(ordered, key=lambda key: key[0]):
        # Several examinations in one folder can repeat a number.
        parts = [(key, part) for key in keys for part in _parts(by_series[key])]
        for place, (key, (passes, distinction)) in enumerate(parts, start=1):
            name = f"{number}-{place}" if len(parts) > 1 else str(number)
            found.append((key, _series(name, passes, distinction)))
    if earlier == "choices":  # only the names are those of the order of UIDs
        found.sort(key=lambda pair: (pair[0][0], natural(by_series[pair[0]][0].file.path)))
    return [series for _, series in found]


def _series(name: str, passes: list[Stack], distinction: str) -> Series:
    frames = list(itertools.chain(*passes))
    first = frames[0]
    return Series(
        name=name,
        description=first.file.description,
        count=len(frames),
        shape=first.shape,
        example=first.file.path,
        open=lambda: [decoding.volume_of(passes)],
        spacing=first.spacing,
        technique=Technique.typical([frame.technique for frame in frames]),
        distinction=distinction,
        in_colour=first.file.in_colour,
    )


def _without_copies(files: list[Stack]) -> list[Stack]:
    """A copy has the same identifier, place and pixels. Anonymisers can repeat the identifier."""

    def identity(frames: Stack) -> tuple[Any, ...]:
        first = frames[0]
        return first.file.instance, first.position, first.shape, len(frames)

    repeats = collections.Counter(map(identity, files))
    kept: dict[Any, Stack] = {}
    for frames in files:
        key = identity(frames)
        kept.setdefault((key, repeats[key] > 1 and _digest(frames)), frames)
    return list(kept.values())


def _digest(frames: Stack) -> bytes:
    digest = hashlib.sha256()
    try:
        for _, image in decoding.volume_of([frames]).images():
            digest.update(image.astype(np.float64).tobytes())
    except DprimeError:  # it is reported if this series is chosen
        return bytes(frames[0].file.path)
    return digest.digest()


def _parts(frames: Stack) -> list[tuple[list[Stack], str]]:
    """The passes of each stack of like images in a series, with what sets it apart."""
    seen: dict[str, dict[Any, Any]] = collections.defaultdict(dict)
    alike: dict[tuple[tuple[str, Any], ...], Stack] = {}
    for frame in sorted(frames, key=lambda frame: (frame.acquisition, frame.number)):
        traits = tuple((name, _snapped(value, seen[name])) for name, value in frame.traits.items())
        alike.setdefault(traits, []).append(frame)
    varying = {name for name, values in seen.items() if len(set(values.values())) > 1}
    parts = []
    for traits, own in alike.items():
        words = [_described(name, value) for name, value in traits if name in varying]
        doses = _by_dose(_passes(own))
        for passes in doses:
            dose = [f"{_exposure([*itertools.chain(*passes)]):.3g} mAs"] if len(doses) > 1 else []
            parts.append((passes, ", ".join(words + dose)))
    return parts


def _snapped(value: Any, seen: dict[Any, Any]) -> Any:
    """The first value seen that differs from this one by no more than a header's rounding."""
    if value not in seen:
        near = (
            other
            for other in seen.values()
            if isinstance(value, float | tuple)
            and isinstance(other, type(value))
            and np.shape(value) == np.shape(other)
            and np.abs(np.subtract(value, other)).max() <= 1e-3 * min(1, np.abs(value).max())
        )
        seen[value] = next(near, value)
    return seen[value]


def _described(name: str, value: Any) -> str:
    if value is None or isinstance(value, str):
        return f"{name} {value or 'not given'}"
    return f"{name} {' '.join(f'{each:.4g}' for each in np.ravel(value))}"


def _passes(frames: Stack) -> list[Stack]:
    """Each pass over the object, by position, from frames in the order in which they were taken.

    Acquisitions that overlap are separate passes, so that neighbours stay neighbours. Those that
    follow one another along the object are one.
    """
    levels = _levels(frames)
    visits: collections.Counter[tuple[int, int]] = collections.Counter()
    sweeps: dict[tuple[int, int], list[int]] = {}
    for index, (frame, level) in enumerate(zip(frames, levels, strict=True)):
        visits[frame.acquisition, level] += 1
        sweeps.setdefault((frame.acquisition, visits[frame.acquisition, level]), []).append(index)
    covered = np.zeros(max(levels) + 1, int)  # how many passes have gone over each level
    passes: dict[int, list[int]] = {}
    for _, members in sorted(sweeps.items()):
        reached = [levels[index] for index in members]
        span = covered[min(reached) : max(reached) + 1]
        passes.setdefault(int(span.max()), []).extend(members)
        span[:] = span.max() + 1
    return [
        [frames[index] for index in sorted(members, key=levels.__getitem__)]
        for _, members in sorted(passes.items())
    ]


def _levels(frames: Stack) -> list[int]:
    """Ranks the positions. A table returns to a place only to within a small part of a slice."""
    first = frames[0]
    tolerance = min(0.1, 0.05 * (first.technique.thickness_mm or min(first.spacing or [0.02])))
    level, start, ranks = -1, -np.inf, {}
    for position in sorted({frame.position or 0 for frame in frames}):
        if position > start + tolerance:
            level, start = level + 1, position
        ranks[position] = level
    return [ranks[frame.position or 0] for frame in frames]


def _by_dose(passes: list[Stack]) -> list[list[Stack]]:
    stacks: dict[float, list[Stack]] = {}
    for frames in passes:
        own = 0 if frames[0].position is None else _exposure(frames)
        near = (dose for dose in stacks if max(own, dose) <= _SAME_DOSE * min(own, dose))
        stacks.setdefault(next(near, own), []).append(frames)
    return list(stacks.values())


def _exposure(frames: Stack) -> float:
    return statistics.fmean(frame.technique.exposure_mas or 0 for frame in frames)
