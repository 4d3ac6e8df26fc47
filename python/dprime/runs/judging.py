"""One call that judges a function."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from dprime.errors import InputTypeError
from dprime.runs.result import Result
from dprime.runs.runner import run
from dprime.specs.kinds.detectability import TargetSpec
from dprime.specs.sets import ImageSet

_REFERENCE = "original"


def judge(
    process: Callable[..., ArrayLike],
    *,
    absent: ArrayLike | str | os.PathLike[str],
    contrast: float | Sequence[float],
    diameter: float | Sequence[float] | None = None,
    area: Mapping[str, Any] | None = None,
    strength: float | Sequence[float] | None = None,
    name: str | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    **keys: Any,
) -> Result:
    """Judges whether a function, such as a denoiser, keeps lesions detectable.

    Lesions are put into lesion-free scans at many places. Each scan then goes through the function
    with and without them, and the result is compared with the original scans.

    Parameters
    ----------
    process : function
        Takes one scan as a float32 array, and then any strength. It returns an array of the same
        shape, in the same units. It must not have been trained on these scans.
    absent : array_like or path
        Five or more lesion-free scans. Ten are better.
    contrast, diameter : float or list of float
        The lesions' contrasts in pixel values, and their diameters in pixels.
    area : dict, optional
        The `center` and `radius` of a circle that the lesions' regions are to fill. By default it
        lies in the middle, and spans two thirds of the scan.
    strength : float or list of float, optional
        Each is passed to the function in turn.
    name : str, optional
        What the report calls the function. The default is its own name.
    out : path, optional
        The result folder. A run that stopped goes on from what it left there.
    overwrite : bool
        Whether to replace other results in `out`.
    threads : int, optional
        The default is all the cores available. The function is called in the caller's thread.
    keys : optional
        Any other keys of a detectability spec, of its sets or of its target, such as `margin`,
        `observers`, `search`, `dose`, `scanned_dose`, `diameter_mm` and `blur`.

    Returns
    -------
    Result
        That of a detectability study with the sets "original" and `name`.

    Examples
    --------
    >>> import dprime as dp
    >>> from scipy.ndimage import median_filter
    >>> scans = 15 * dp.noise.white(10, 256, seed=1)
    >>> result = dp.judge(median_filter, absent=scans, diameter=6, contrast=8, strength=5)
    >>> result.tables["verdicts"]["verdict"].item()
    'inferior'
    """
    if not callable(process):
        raise InputTypeError(f"process is a {type(process).__name__}; give a function of one scan")
    own = getattr(process, "__name__", "")
    method = {"name": name or (own if own.isidentifier() and own != _REFERENCE else "processed")}
    # Both a set and a target can choose among a file's images, and here the scans are meant.
    common = {
        key: keys.pop(key)
        for key in (ImageSet.model_fields.keys() - {"seed", "center"}) & keys.keys()
    }
    target = {key: keys.pop(key) for key in TargetSpec.model_fields.keys() & keys.keys()}
    spec = {
        "kind": "detectability",
        "every_set": common | {"absent": absent} | ({} if area is None else {"absent_area": area}),
        "sets": [{"name": _REFERENCE}, method | {"process": process, "strength": strength}],
        "targets": [target | {"diameter": diameter, "contrast": contrast}],
    }
    return run(spec | keys, out=out, overwrite=overwrite, threads=threads)
