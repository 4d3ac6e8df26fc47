"""What several test modules need: the command line, and float64 references."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
DPRIME = [sys.executable, "-m", "dprime"]
PIXEL_TYPES = ["uint8", "int16", "uint16", "float32", "float64"]

SMALL_CONTRAST_DETAIL = {
    "kind": "contrast-detail",
    "seed": 5,
    "fields": 64,
    "noise": {"betas": [2, 3], "shape": 64, "matched_diameter": 16},
    "signal": {"diameters": [8, 16]},
}
SMALL_FORCED_CHOICE = {
    "kind": "forced-choice",
    "noise": {"betas": [3], "shape": 64, "matched_diameter": 16},
    "signal": {"diameters": [8, 16]},
    "procedure": {"trials": 4, "practice_blocks": 1, "data_blocks": 1},
}
SMALL_RATING = {
    "kind": "rating",
    "zoom": 2,
    "windows": {"levels": [150, 200]},
    "simulation": {"present": 7, "absent": 9, "filters": {"sharp": "ram-lak"}},
}


def unavailable(reason):
    """Skips a test that lacks something, except in CI, which must have everything."""
    (pytest.fail if os.getenv("CI") else pytest.skip)(reason)


def command(*arguments, **options):
    return subprocess.run(
        [*DPRIME, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


def python(code, **options):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_same_tables(first, second):
    assert list(first.tables) == list(second.tables)
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True)


def random_pixels(rng, shape, dtype):
    if np.dtype(dtype).kind == "f":
        return rng.normal(50, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def correlated(rng, count, shape, rho):
    """Unit noise whose neighbouring images correlate at rho, and rho² two apart."""
    images = rng.standard_normal((count, *shape))
    for i in range(1, count):
        images[i] = rho * images[i - 1] + np.sqrt(1 - rho**2) * images[i]
    return images


class MeanDifference:
    """An estimator without an intercept."""

    def fit(self, rows, truth):
        self.weights = rows[truth == 1].mean(axis=0) - rows[truth == 0].mean(axis=0)

    def decision_function(self, rows):
        return rows @ self.weights


def lumpy(rng, count, side=32):
    """Gaussian lumps of SD 4, one to a hundred pixels, which also fall in a margin."""
    fields, reach = np.zeros((count, side, side)), side + 40
    for field in fields:
        centres = rng.uniform(-20, side + 20, (2, rng.poisson(0.01 * reach**2), 1))
        rows, columns = np.exp(-((np.arange(side) - centres) ** 2) / 32)
        field += rows.T @ columns
    return fields


def lumpy_power(f):
    return 0.01 * (32 * np.pi) ** 2 * np.exp(-64 * np.pi**2 * f**2)


def reference_filter(images, transfer):
    values = np.asarray(images, np.float64)
    return np.fft.irfft2(np.fft.rfft2(values) * transfer, s=values.shape[-2:])


def reference_area(present, absent):
    x, y = np.asarray(present)[..., :, None], np.asarray(absent)[..., None, :]
    return ((x > y) + 0.5 * (x == y)).mean(axis=(-2, -1))


def reference_window(x, level, width, function):
    """DICOM PS3.3 C.11.2, as a fraction of the output range."""
    x = np.asarray(x, np.float64)
    if function == "sigmoid":
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-4 * (x - level) / width))
    if function == "linear_exact":
        return np.clip((x - level) / width + 0.5, 0, 1)
    if width == 1:
        return 1.0 * (x > level - 0.5)
    return np.clip((x - level + 0.5) / (width - 1) + 0.5, 0, 1)


def reference_reconstruction(sinogram, size, spacing):
    views, rays = sinogram.shape
    lags = np.arange(1 - rays, rays)
    kernel = np.where(lags % 2, -1 / (np.pi * np.maximum(abs(lags), 1)) ** 2, 0.25 * (lags == 0))
    y, x = np.mgrid[:size, :size] - (size - 1) / 2
    places = (np.arange(-1, rays + 1) - (rays - 1) / 2) * spacing
    image = np.zeros((size, size))
    for view, row in enumerate(np.asarray(sinogram, np.float64)):
        filtered = np.convolve(row, kernel)[rays - 1 : 2 * rays - 1] / spacing
        angle = np.pi * view / views
        image += np.interp(x * np.cos(angle) - y * np.sin(angle), places, np.pad(filtered, 1))
    return image * np.pi / views


def sit(sitting, respond, count=10**6):
    while (current := sitting.current())[1] is not None and current[0] < count:
        assert sitting.answer(current[0], respond(current[1].stimulus), 500).recorded


def simulated_chooser(rng, threshold):
    """Answers forced choices on the paper's line, with a threshold for each stimulus."""

    def respond(stimulus):
        correct = -0.3 + 2.3 * stimulus["amplitude"] / threshold(stimulus) > rng.normal(0, 2**0.5)
        return stimulus["side"] if correct else 3 - stimulus["side"]

    return respond


def lesion_files(folder, rng, count=24, side=32, contrast=12.0, name="scan"):
    """White noise of SD 10 about 40, without and with a disk. Gives the keys of their set."""
    disk = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) < 3
    keys = {}
    for kind, added in (("absent", 0), ("present", contrast * disk)):
        np.save(
            path := folder / f"{name}-{kind}.npy", rng.normal(40, 10, (count, side, side)) + added
        )
        keys[kind] = str(path)
    return keys
