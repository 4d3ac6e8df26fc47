"""The phantom measures' intervals, on simulated scans whose truth is known."""

import numpy as np
import pytest

import dprime as dp
from phantom_scans import blurred_disk, ct_noise, ct_power, true_f50, true_npw

pytestmark = pytest.mark.long

PIXEL, BLUR, SD, DISKS = 0.5, 0.55, 10, (2, 5, 10)


def measured(rng, count, rho, squares, cnr):
    """A rod of radius 16 pixels beside a row of squares."""
    shape = 72, 72 + 66 * squares
    of_mean = SD * np.sqrt(np.mean(rho ** np.abs(np.subtract.outer(*[np.arange(count)] * 2))))
    center = 35.5 + rng.uniform(-0.5, 0.5, 2)
    rod = cnr * of_mean * blurred_disk(shape, center, 8, BLUR, (PIXEL, PIXEL))
    spec = {
        "kind": "noise-resolution",
        "images": {"path": rod + ct_noise(rng, count, shape, SD, rho), "spacing_mm": PIXEL},
        "noise": {"centers": [[35.5, 103.5 + 66 * each] for each in range(squares)]},
        "inserts": [{"name": "rod", "center": [35.5, 35.5], "radius": 16}],
        "task": {"diameters_mm": DISKS, "contrast": 10},
    }
    return dp.run(spec, threads=1).tables, cnr * of_mean


def covers(row, prefix, truth):
    return row[f"{prefix}low"] <= truth <= row[f"{prefix}high"]


def coverage(count, rho, squares, runs, cnr=70):
    rng, hits = np.random.default_rng([count, squares, round(100 * rho)]), []
    exact = [true_npw(ct_power, SD, PIXEL, BLUR, size, 10) for size in DISKS]
    earlier = None
    for _ in range(runs):
        tables, contrast = measured(rng, count, rho, squares, cnr)
        noise, rod = tables["noise"].iloc[0], tables["inserts"].iloc[0]
        own = {"sd": covers(noise, "sd_", SD), "contrast": covers(rod, "contrast_", contrast)}
        own["f50"] = covers(rod, "f50_", true_f50(BLUR))
        for size, truth, (_, row) in zip(
            DISKS, exact, tables["detectability"].iterrows(), strict=False
        ):
            own[f"d' {size} mm"] = covers(row, "", truth)
        hits.append(own)
    return {name: np.mean([each[name] for each in hits]) for name in hits[0]}
