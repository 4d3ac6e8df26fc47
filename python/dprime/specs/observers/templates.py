"""The observers that have one response: the built-in templates, and the user's own."""

import copy
from typing import Literal

from dprime.errors import InputError
from dprime.noise import Noise
from dprime.observers import NPW, CrossCorrelator, EyeFilter, Ideal, Observer, Target
from dprime.observers.own import as_observer
from dprime.specs.observers.base import ObserverSpec
from dprime.specs.sections import Section
from dprime.specs.sources import PythonObject
from dprime.specs.values import Positive


class Eye(Section):
    form: Literal["gaussian", "root-exponential"] | tuple[Positive, Positive, Positive] = "gaussian"
    distance_mm: Positive = EyeFilter.distance_mm
    pixel_mm: Positive = EyeFilter.pixel_mm

    def build(self) -> EyeFilter:
        return EyeFilter(self.form, self.distance_mm, self.pixel_mm)

    def describe(self) -> str:
        n, c, gamma = self.build().parameters
        return (
            f"the eye filter f^{n:g} exp(-{c:g} f^{gamma:g}), which peaks at "
            f"{self.build().peak:.1f} cycles per degree, for {self.pixel_mm:g} mm pixels seen "
            f"from {self.distance_mm:g} mm"
        )


class NpwSpec(ObserverSpec):
    kind: Literal["npw"] = "npw"

    def build(self, target: Target) -> NPW:
        return NPW(None, self.internal_noise)


class NpweSpec(ObserverSpec):
    kind: Literal["npwe"] = "npwe"
    eye: Eye = Eye()

    def build(self, target: Target) -> NPW:
        return NPW(self.eye.build(), self.internal_noise)

    def details(self) -> str:
        return f", with {self.eye.describe()}"


class CrossCorrelatorSpec(ObserverSpec):
    kind: Literal["cross-correlator"] = "cross-correlator"

    def build(self, target: Target) -> CrossCorrelator:
        return CrossCorrelator(internal_noise=self.internal_noise)


class IdealSpec(ObserverSpec):
    kind: Literal["ideal"] = "ideal"

    @property
    def uses_background(self) -> bool:
        return True

    def build(self, target: Target) -> Ideal:
        if not isinstance(target.background, Noise):
            raise InputError("the ideal observer needs noise of known spectrum; use 'hotelling'")
        return Ideal(target.background, self.internal_noise)


class OwnObserver(ObserverSpec):
    """Whatever `evaluate` takes."""

    kind: Literal["own"] = "own"
    observer: PythonObject

    @property
    def linear(self) -> bool:
        return self.build(None).linear

    @property
    def uses_background(self) -> bool:
        return True

    def build(self, target: Target | None) -> Observer:
        observer = copy.copy(as_observer(self.observer.value))
        if self.internal_noise:
            vars(observer)["internal_noise"] = self.internal_noise
        return observer
