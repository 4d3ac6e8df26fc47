"""A spec's backgrounds and signals, made as they are needed. Backgrounds go by their place."""

import numpy as np

from dprime import limits
from dprime._support import seeds
from dprime._support.arguments import Array, Shape
from dprime._support.messages import concerning
from dprime._support.shared import shared
from dprime.cases.backgrounds import Generated, Pool
from dprime.errors import InputError
from dprime.observers import Target
from dprime.observers.linear import LinearModel
from dprime.pixels.geometry import Box, central_box
from dprime.sources.backgrounds import background_of
from dprime.sources.observers import build_observer
from dprime.sources.patches import own_backgrounds
from dprime.sources.pictures import signal_image
from dprime.specs.backgrounds import FieldKeys, OwnBackgrounds, PowerLaw
from dprime.specs.observers import ObserverSpec


class Fields:
    """Power-law fields come from `stream` or, without one, from a stream for each exponent."""

    def __init__(self, spec: FieldKeys, stream: int | None = None) -> None:
        self.spec, self._stream = spec, stream

    def source(self, place: int) -> Generated | Pool:
        """The background before it is scaled by `k`."""
        return self._source(self.spec.betas[place])

    @shared(keep=2)
    def _source(self, beta: float | None) -> Generated | Pool:
        chosen = self.spec.backgrounds or self.spec.noise
        if isinstance(chosen, PowerLaw):
            assert beta is not None
            return Generated(chosen.unit(beta), self._stream or seeds.exponent_stream(beta))
        if isinstance(chosen, OwnBackgrounds):
            cases = own_backgrounds(chosen)
            shape = cases.shape[0], cases.shape[1]
            source: Generated | Pool = Pool(
                cases, central_box(shape, self.spec.level_region(shape))
            )
        else:
            source = Generated(background_of(chosen))
            if not (hasattr(source.background, "shape") and hasattr(source.background, "sample")):
                raise InputError(
                    "a background needs shape and sample(count, seed, start); give images as "
                    "backgrounds = {'path': images}"
                )
        if len(source.shape) != 2:
            raise InputError("this study shows images, not volumes; give a 2-D background")
        self.spec.signal.require_fit(source.shape)
        return source

    @property
    def shape(self) -> Shape:
        return self.spec.power_law.shape if self.spec.power_law else self.source(0).shape

    @property
    def center(self) -> Box:
        """The part of a field whose mean is shifted to zero."""
        return central_box(self.shape, self.spec.level_region(self.shape))

    def shifted(self, fields: Array) -> Array:
        means = fields[..., *self.center].mean(axis=(-2, -1), keepdims=True, dtype=float)
        return np.asarray(fields - means)

    def target(self, place: int | None, diameter: float) -> Target:
        """The signal at unit amplitude."""
        background = None if place is None else self.source(place).background
        signal = signal_image(self.spec.signal, self.shape, diameter)
        return Target(self.shape, signal, diameter, background=background)

    def model(self, place: int, diameter: float, observer: ObserverSpec) -> LinearModel:
        if observer.uses_background:
            return _model(observer, self.target(place, diameter))
        return self._common_model(diameter, observer)

    @shared(keep=limits.CONDITIONS)
    def _common_model(self, diameter: float, observer: ObserverSpec) -> LinearModel:
        return _model(observer, self.target(None, diameter))

    @shared(keep=limits.CONDITIONS)
    def k(self, place: int, matching: ObserverSpec) -> float:
        """The power's scale, at which `matching` has one threshold in every exponent."""
        if (noise := self.spec.power_law) is None or noise.k is not None:
            return noise.k if noise and noise.k else 1.0
        k, reference = self._reference(noise, matching)
        model = self._common_model(noise.matched_diameter, matching)
        return k * (model.response(self.source(place)).d_prime / reference) ** 2

    @shared()
    def _reference(self, noise: PowerLaw, matching: ObserverSpec) -> tuple[float, float]:
        source = self._source(noise.reference_beta)
        k = noise.region_sd**2 / source.background.region_variance(noise.region_shape)
        return k, self._common_model(noise.matched_diameter, matching).response(source).d_prime


def _model(observer: ObserverSpec, target: Target) -> LinearModel:
    with concerning(f"observer {observer.name!r}, diameter {target.diameter:g}"):
        return LinearModel(build_observer(observer, target), target)
