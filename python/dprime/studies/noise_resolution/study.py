"""Two pieces: the noise spectrum, and the inserts' transfer functions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dprime import quality
from dprime._arguments import Point
from dprime._messages import concerning
from dprime.errors import InputError
from dprime.specs.images import Scan
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.studies.noise_resolution.tables import Inserts, Noise, findings
from dprime.studies.study import Findings, Study


class NoiseResolution(Study[NoiseResolutionSpec]):
    def pieces(self) -> list[str]:
        return ["noise", "inserts"] if self.spec.inserts else ["noise"]

    def run_piece(self, piece: str) -> Noise | Inserts:
        return self._noise() if piece == "noise" else self._inserts()

    def _noise(self) -> Noise:
        spec, scan = self.spec.noise, self.spec.noise.images or self.spec.images
        spacing = _spacing(scan)
        with concerning("noise"):
            places, mean = scan.read(spec.centers, (spec.size, spec.size))
            for regions in places:
                regions.require_sound()
            stacks = [regions.pixels for regions in places]
            # Each place has its own mean image, which "ensemble" takes off.
            parts = [
                quality.nps(s, spacing, detrend=spec.detrend, taper=spec.taper) for s in stacks
            ]
            beta = quality.power_law_exponent(np.concatenate(stacks), spacing, band=spec.fit_band)
        power, radial = (
            np.mean([vars(p)[key] for p in parts], axis=0) for key in ("power", "radial")
        )
        return Noise(
            spectrum=replace(parts[0], power=power, radial=radial),
            beta=beta,
            slices=places[0].numbers,
            means=np.mean([stack.mean(axis=(1, 2), dtype=float) for stack in stacks], axis=0),
            outliers=[regions.outliers() for regions in places],
            picture=mean.astype(np.float32),
        )

    def _inserts(self) -> Inserts:
        spacing, found = _spacing(self.spec.images), []
        _, mean = self.spec.images.read([], (0, 0))
        for each in self.spec.inserts:
            with concerning(f"insert {each.name!r}"):
                found.append(
                    quality.ttf(mean, center=each.center, radius=each.radius, spacing=spacing)
                )
        return Inserts(found, mean.astype(np.float32))

    def combine(self, outputs: Sequence[Any]) -> Findings:
        return findings(self.spec, self.seed, *outputs)


def _spacing(scan: Scan) -> Point:
    if (spacing := scan.volume("path").spacing) is None:
        raise InputError(f"{scan.path} does not give its pixel size; give spacing_mm")
    return spacing
