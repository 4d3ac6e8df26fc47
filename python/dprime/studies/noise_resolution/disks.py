"""The d' of disks, from a noise spectrum and an insert's transfer function."""

import math
from collections.abc import Iterator, Sequence

from dprime._statistics.student import StandardError, log_error
from dprime.cases.backgrounds import Generated
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.task import Task
from dprime.observers import Target
from dprime.observers.linear import LinearModel
from dprime.quality import NoisePowerSpectrum, TaskTransferFunction
from dprime.quality.fourier import Rings, imaged_disk, resolves
from dprime.quality.places import Places
from dprime.quality.transfer import SECTOR_WIDENING
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.observers import ObserverSpec
from dprime.studies.study import Row

_SIMULATED_FIELDS = 2000


class Disks:
    """An interval joins the errors of the spectrum, over its places, and of the TTF's sectors."""

    def __init__(self, spec: NoiseResolutionSpec, seed: int, places: Places) -> None:
        self._spec, self._seed, self._places = spec, seed, places
        self._spectra = [places.spectrum, *places.without_each]
        self._rings = [Rings(each) for each in self._spectra]

    def rows(self, ttf: TaskTransferFunction) -> Iterator[Row]:
        task = self._spec.task
        names = ["npw", "npwe", *(observer.name for observer in task.observers)]
        for name, observer in zip(names, ["npw", "npwe", *task.observers], strict=True):
            for size in task.diameters_mm:
                keys = {
                    "observer": name,
                    "diameter_mm": float(size),
                    "contrast": self._contrast(ttf),
                }
                yield keys | self._measured(observer, size, ttf)

    def _contrast(self, ttf: TaskTransferFunction) -> float:
        return ttf.contrast if self._spec.task.contrast is None else self._spec.task.contrast

    def _measured(
        self, observer: ObserverSpec | str, size: float, ttf: TaskTransferFunction
    ) -> Row:
        row = dict.fromkeys(("d_prime", "low", "high", "df"), math.nan)
        if ttf.status != "ok":
            return row | {"status": "no TTF"}
        if not resolves(self._places.spectrum, size):
            return row | {"status": "squares too small"}
        d_prime = self._d_prime(observer, size, 0, ttf)
        if isinstance(observer, str) or self._is_linear(observer, size, ttf):
            by_place = [self._d_prime(observer, size, i, ttf) for i in range(1, len(self._spectra))]
            by_sector = [self._d_prime(observer, size, 0, each) for each in ttf.without_each]
            error = self._error(by_place, by_sector, size)
            low, high = error.about_log(d_prime, self._spec.confidence)
            row |= {"low": low, "high": high, "df": error.df}
        return row | {"d_prime": d_prime, "status": "ok"}

    def _error(
        self, by_place: Sequence[float], by_sector: Sequence[float], size: float
    ) -> StandardError:
        return self._places.log_error(by_place, size).joined(log_error(by_sector, SECTOR_WIDENING))

    def _is_linear(self, observer: ObserverSpec, size: float, ttf: TaskTransferFunction) -> bool:
        return observer.build(self._target(size, self._places.spectrum, ttf)).linear

    def _d_prime(
        self, observer: ObserverSpec | str, size: float, spectrum: int, ttf: TaskTransferFunction
    ) -> float:
        if isinstance(observer, str):
            eye = self._spec.task.eye.build() if observer == "npwe" else None
            return abs(self._contrast(ttf)) * self._rings[spectrum].d_prime(ttf, size, eye)
        target = self._target(size, self._spectra[spectrum], ttf)
        built, source = observer.build(target), Generated(target.background)
        if built.linear:
            return LinearModel(built, target).response(source).d_prime
        task = Task(source.cases(_SIMULATED_FIELDS, self._seed), target)
        return evaluate_task(built, task, self._spec.confidence, self._seed).d_prime

    def _target(
        self, size: float, spectrum: NoisePowerSpectrum, ttf: TaskTransferFunction
    ) -> Target:
        signal = self._contrast(ttf) * imaged_disk(ttf, size, spectrum.spacing)
        diameter = size / math.sqrt(math.prod(spectrum.spacing))
        return Target(signal.shape, signal, diameter, background=spectrum.noise(signal.shape))
