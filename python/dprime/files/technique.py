"""How images were taken. These are the only header values, besides geometry, that reach results."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple


class Technique(NamedTuple):
    """Each value is None where the files do not give it."""

    kernel: str | None = None
    kvp: float | None = None
    exposure_mas: float | None = None
    ctdivol_mgy: float | None = None
    thickness_mm: float | None = None
    lossy: bool | None = None

    @classmethod
    def typical(cls, each: Sequence["Technique"]) -> "Technique":
        """Every kernel, and the mean of each number: dose is often modulated between slices."""
        if not each:
            return cls()
        kernels, *numbers, lossy = (
            [v for v in own if v is not None] for own in zip(*each, strict=True)
        )
        means = [float(f"{statistics.fmean(own):.4g}") if own else None for own in numbers]
        return cls._make([", ".join(dict.fromkeys(kernels)) or None, *means, any(lossy) or None])

    def __bool__(self) -> bool:
        return any(value is not None for value in self)

    def __str__(self) -> str:
        forms = ("kernel {}", "{:g} kVp", "{:g} mAs", "CTDIvol {:g} mGy", "{:g} mm slices")
        known = zip((*forms, "lossy compression"), self, strict=True)
        return ", ".join(form.format(value) for form, value in known if value is not None)
