"""Simulated data for trying each main job, with no download."""

import io
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import tifffile
from scipy.ndimage import gaussian_filter, median_filter

from dprime import signals
from dprime._support.arguments import Array
from dprime.errors import FolderInUseError
from dprime.noise import RadialNoise, white
from dprime.storage.writing import write_files

_DENOISER_SPEC = """\
# Does a denoiser keep faint lesions as detectable as they were? The images are simulated.
kind = "detectability"
title = "A median filter on simulated CT images"
seed = 1
margin = 0.3   # the loss of d' that still counts as non-inferior
paired = true  # the denoised images are made from the originals

[every_set]
spacing_mm = 0.5

[[sets]]
name = "original"
present = "original-present.tif"
absent = "original-absent.tif"

[[sets]]
name = "denoised"
present = "denoised-present.tif"
absent = "denoised-absent.tif"

[[targets]]
center = [31.5, 31.5]  # row and column
diameter_mm = 3
contrast = 10

[[targets]]
center = [63.5, 63.5]
diameter_mm = 6
contrast = 4
"""
_CHOICE_SPEC = """\
# Do people see the small lesion as well after the denoiser? The images are simulated.
#   dprime read choice.toml --reader NAME --out results/choice
#   dprime run choice.toml --out results/choice
kind = "image-choice"
title = "A median filter, as readers see it"
seed = 1
alternatives = 4
margin = 0.05  # the loss in proportion correct that still counts as non-inferior
paired = true

[every_set]
center = [31.5, 31.5]
size = 48
signal = { diameter = 6, contrast = 10 }

[[sets]]
name = "original"
present = "original-present.tif"
absent = "original-absent.tif"

[[sets]]
name = "denoised"
present = "denoised-present.tif"
absent = "denoised-absent.tif"

[[simulated]]  # so that the analysis can be tried before anyone has read
kind = "npw"
induced_noise = 1
"""
#: The (row, column), diameter in pixels and contrast of each.
_LESIONS = (((31.5, 31.5), 6, 10), ((63.5, 63.5), 12, 4))
_RODS = (((70, 128), 18, 950), ((128, 186), 18, 340), ((186, 128), 18, -120), ((128, 70), 18, 12))
_PHANTOM_PIXEL_MM = 0.8


def write_examples(folder: Path) -> list[str]:
    """Returns the files' names. None takes the place of a file that differs from it."""
    files = _denoiser() | {"water.tif": _water(), "ratings.csv": _ratings()}
    files |= {f"phantom-{month}.nii": _phantom(seed) for seed, month in ((3, "may"), (4, "june"))}
    for name, data in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != data:
            raise FolderInUseError(f"{folder / name} exists; move it, or choose another folder")
    write_files(folder, files)
    return list(files)


def _ct_noise(count: int, side: int, sd: float, seed: int) -> Array:
    """A ramp under a smooth kernel."""
    noise = RadialNoise(lambda f: (0.02 + f) * np.exp(-14 * f**2), (side, side))
    return np.asarray(noise.sample(count, seed) * (sd / noise.variance**0.5))


def _disks(side: int, disks: tuple[tuple[tuple[float, float], float, float], ...]) -> Array:
    """Drawn on a grid four times as fine, so that their edges are round."""
    sharp = sum(
        signals.disk(4 * side, 4 * size, amplitude=value, center=(4 * row, 4 * column))
        for (row, column), size, value in disks
    )
    return gaussian_filter(np.asarray(sharp), 3.2)[::4, ::4]


def _denoiser() -> dict[str, bytes]:
    files = {"denoiser.toml": _DENOISER_SPEC.encode(), "choice.toml": _CHOICE_SPEC.encode()}
    classes = {"absent": _ct_noise(200, 96, 12, seed=1), "present": _ct_noise(200, 96, 12, seed=2)}
    classes["present"] += _disks(96, _LESIONS)
    for side, values in classes.items():
        original = np.rint(values).astype(np.int16)
        for name, stack in ("original", original), ("denoised", median_filter(original, (1, 7, 7))):
            files[f"{name}-{side}.tif"] = _tiff(stack)
    return files


def _water() -> bytes:
    """Repeated scans of a cylinder, with no lesion."""
    return _tiff(np.rint(_cylinder() + _ct_noise(20, 256, 12, seed=7)).astype(np.int16))


def _cylinder() -> Array:
    return _disks(256, (((127.5, 127.5), 225, 1000),)) - 1000


def _tiff(stack: Array) -> bytes:
    tifffile.imwrite(stream := io.BytesIO(), stack)
    return stream.getvalue()


def _phantom(seed: int) -> bytes:
    """Water, with four rods in the second half of its slices."""
    scan = _cylinder() + _ct_noise(24, 256, 8, seed)
    scan[12:] += _disks(256, _RODS)
    voxel = np.diag([_PHANTOM_PIXEL_MM, _PHANTOM_PIXEL_MM, 2, 1])
    image = nibabel.Nifti1Image(np.rint(scan).astype(np.int16).T, voxel)  # type: ignore[no-untyped-call]
    return image.to_bytes()


def _ratings() -> bytes:
    """Five simulated readers rate 120 cases in two modalities, of which B is a little better."""
    modality, reader, case = np.indices((2, 5, 120))
    difficulty, own = white(1, (1, 120), seed=5), white(2, (5, 120), seed=6)
    skill = 1.5 + 0.3 * modality + 0.1 * (reader - 2)
    rating = np.rint(2.5 + skill * (case % 2) + 0.7 * difficulty + 0.7 * own).clip(1, 6)
    table = {
        "reader": [f"simulated {each + 1}" for each in reader.flat],
        "modality": ["AB"[each] for each in modality.flat],
        "case": case.ravel() + 1,
        "truth": case.ravel() % 2,
        "rating": rating.ravel().astype(int),
    }
    return pd.DataFrame(table).to_csv(index=False).encode()
