"""The observers that have one response: the built-in templates, and the user's own."""

from typing import Any, Literal, Self

from dprime.observers import EyeFilter
from dprime.observers.own import as_observer
from dprime.specs.inputs import PythonObject
from dprime.specs.observers.base import ObserverSpec
from dprime.specs.sections import Section
from dprime.specs.values import Positive


class Eye(Section):
    form: Literal["gaussian", "root-exponential"] | tuple[Positive, Positive, Positive] = "gaussian"
    distance_mm: Positive = EyeFilter.distance_mm
    pixel_mm: Positive = EyeFilter.pixel_mm

    def build(self) -> EyeFilter:
        return EyeFilter(self.form, self.distance_mm, self.pixel_mm)

    def zoomed(self, zoom: float) -> Self:
        return self.model_copy(update={"pixel_mm": self.pixel_mm / zoom})

    def describe(self) -> str:
        n, c, gamma = self.build().parameters
        return (
            f"the eye filter f^{n:g} exp(-{c:g} f^{gamma:g}), which peaks at "
            f"{self.build().peak:.1f} cycles per degree, for {self.pixel_mm:g} mm pixels seen "
            f"from {self.distance_mm:g} mm"
        )


class NpwSpec(ObserverSpec):
    kind: Literal["npw"] = "npw"


class NpweSpec(ObserverSpec):
    kind: Literal["npwe"] = "npwe"
    eye: Eye = Eye()

    def on_screen(self, zoom: int) -> Self:
        return self.model_copy(update={"eye": self.eye.zoomed(1 / zoom)})

    def _at(self, zoom: float) -> dict[str, Any]:
        return {"eye": self.eye.zoomed(zoom)}

    def details(self) -> str:
        return f", with {self.eye.describe()}"


class CrossCorrelatorSpec(ObserverSpec):
    kind: Literal["cross-correlator"] = "cross-correlator"


class IdealSpec(ObserverSpec):
    kind: Literal["ideal"] = "ideal"

    @property
    def uses_background(self) -> bool:
        return True


class OwnObserver(ObserverSpec):
    """Whatever `evaluate` takes."""

    kind: Literal["own"] = "own"
    observer: PythonObject

    @property
    def linear(self) -> bool:
        return as_observer(self.observer.value).linear

    @property
    def uses_background(self) -> bool:
        return True
