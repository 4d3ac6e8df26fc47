"""Puts lesions into a scan, and passes it through the user's function."""

import hashlib
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dprime._support.arguments import Array, Floats
from dprime.errors import InputError
from dprime.pixels.geometry import Box
from dprime.sources.scans import Scans
from dprime.specs.sets import ImageSet

_LEAST_NOISE = 1  # in greys; whole numbers could not hold less


@dataclass(frozen=True, eq=False)
class Method:
    """A set's scans at its dose, as its function returns them."""

    scans: Scans
    images: ImageSet

    def output(self, index: int, signal: Floats | float = 0, boxes: Sequence[Box] = ()) -> Array:
        """Of one scan, with the signal in each of the boxes."""
        given = self.scans.given(index, self.images.dose, signal, boxes)
        if self.images.process is None:
            return given
        strength = () if self.images.strength is None else (self.images.strength,)
        try:
            returned = self.images.process.value(given, *strength)
            output = np.array(returned) if returned is not None else None
        except Exception as error:
            raise self._refusal(index, f"raised {type(error).__name__}: {error}") from error
        if output is None or output.dtype.kind not in "biuf":
            what = "nothing" if output is None else f"values of type {output.dtype}"
            raise self._refusal(index, f"returned {what}; return the processed scan")
        if output.shape != given.shape:
            raise self._refusal(index, f"returned shape {output.shape}; keep {given.shape}")
        if not np.isfinite(output).all():
            raise self._refusal(index, "returned NaN or infinity")
        return output.astype(np.result_type(output, np.float32), copy=False)

    def is_too_fine(self, outputs: Array) -> bool:
        """Whether whole numbers came back as fractions, whose noise they could not hold.

        `outputs` are the same pixels of several scans.
        """
        if not self.scans.whole or (outputs == np.rint(outputs)).all():
            return False
        return bool(outputs.var(axis=0, ddof=1, dtype=np.float64).mean() < _LEAST_NOISE**2)

    def _refusal(self, index: int, problem: str) -> InputError:
        return InputError(f"on {self.scans.name_of(index)}, the function {problem}")


def on_disk(images: Iterable[Array]) -> Array:
    """A stack in a file without a name, so that many images need no more memory than a few."""
    with tempfile.TemporaryFile() as file:
        for image in images:
            file.write(image.astype(np.float32).tobytes())
        file.flush()
        return np.asarray(np.memmap(file, np.float32, "r")).reshape(-1, *image.shape)


def witness(output: Array) -> str:
    """A function that returns the same for the first scan is taken to be the same function."""
    return hashlib.sha256(output.astype(np.float32).tobytes()).hexdigest()


def contrast_kept(change: Array, signal: Floats) -> float:
    """The least-squares amplitude of the signal, less its mean, in the twins' differences."""
    shape = signal - signal.mean()
    mean = change.reshape(-1, *shape.shape).mean(axis=0, dtype=np.float64)
    return float(np.sum(mean * shape) / np.sum(shape**2))
