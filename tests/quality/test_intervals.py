"""The phantom measures' intervals, on simulated scans whose truth is known."""

import numpy as np
import pytest

import dprime as dp
from dprime.quality import low_contrast
from dprime.quality.coarse import Grid
from dprime.quality.disks import Disk
from phantom_scans import blurred_disk, ct_noise, ct_power, true_f50, true_npw

pytestmark = pytest.mark.long

PIXEL, BLUR, SD, DISKS = 0.5, 0.55, 10, (2, 5, 10)


def simulated_scan(rng, count, rho, squares, cnr, sd=SD):
    """The keys of a scan with a rod beside a row of squares, and the rod's contrast."""
    shape, center = (72, 72 + 66 * squares), 35.5 + rng.uniform(-0.5, 0.5, 2)
    contrast = (
        cnr * sd * np.sqrt(np.mean(rho ** np.abs(np.subtract.outer(*[np.arange(count)] * 2))))
    )
    rod = contrast * blurred_disk(shape, center, 8, BLUR, (PIXEL, PIXEL))
    return {
        "images": {"path": rod + ct_noise(rng, count, shape, sd, rho), "spacing_mm": PIXEL},
        "noise": {"centers": [[35.5, 103.5 + 66 * each] for each in range(squares)]},
        "inserts": [{"name": "bone", "center": [35.5, 35.5], "radius": 16}],
    }, contrast


def covers(row, prefix, truth):
    return row[f"{prefix}low"] <= truth <= row[f"{prefix}high"]


def coverage(count, rho, squares, runs, cnr=70):
    rng, hits = np.random.default_rng([count, squares, round(100 * rho)]), []
    exact = [true_npw(ct_power, SD, PIXEL, BLUR, size, 10) for size in DISKS]
    for _ in range(runs):
        scan, contrast = simulated_scan(rng, count, rho, squares, cnr)
        task = {"diameters_mm": DISKS, "contrast": 10}
        tables = dp.run({"kind": "noise-resolution", "task": task} | scan, threads=1).tables
        noise, rod = tables["noise"].iloc[0], tables["inserts"].iloc[0]
        own = {"sd": covers(noise, "sd_", SD), "contrast": covers(rod, "contrast_", contrast)}
        own["f50"] = covers(rod, "f50_", true_f50(BLUR))
        for size, truth, (_, row) in zip(
            DISKS, exact, tables["detectability"].iterrows(), strict=False
        ):
            own[f"d' {size} mm"] = covers(row, "", truth)
        hits.append(own)
    return {name: np.mean([each[name] for each in hits]) for name in hits[0]}


@pytest.mark.parametrize(
    ("count", "rho", "squares"), [(15, 0.7, 4), (15, 0.36, 1), (1, 0, 8)], ids=str
)
def test_the_intervals_cover(count, rho, squares):
    found = coverage(count, rho, squares, runs=500)
    print({name: f"{share:.1%}" for name, share in found.items()})
    assert all(0.93 <= share <= 0.98 for share in found.values()), found


def test_a_difference_between_two_scans_covers():
    rng, hits = np.random.default_rng(7), []
    exact = true_npw(ct_power, SD, PIXEL, BLUR, 5, 10)
    truths = {"noise_sd": 0.2 * SD, "f50": 0, "d_prime": exact / 1.2 - exact}
    for _ in range(400):
        scans = [simulated_scan(rng, 3, 0.5, 4, 70, sd)[0] for sd in (SD, 1.2 * SD)]
        task = {"diameters_mm": 5, "contrast": 10}
        table = dp.run({"kind": "noise-resolution", "scans": scans, "task": task}).tables[
            "differences"
        ]
        rows = table.drop_duplicates("measure").set_index("measure")
        hits.append([covers(rows.loc[name], "", truth) for name, truth in truths.items()])
    print(np.mean(hits, axis=0))
    assert all(0.93 <= share <= 0.98 for share in np.mean(hits, axis=0))


def test_a_faint_rods_d_prime_covers_that_of_many_images():
    rng, hits, empties = np.random.default_rng(8), [], []
    rod = Disk((60.4, 32.2), 4, 0, 8)
    signal = 8 * blurred_disk((128, 128), rod.center, rod.radius, 0.7)
    clean = Grid(np.ones((128, 128), bool), (1, 1))
    places = low_contrast.absent_places(clean, (63.5, 63.5), rod, [])

    def detection(count, contrast=1):
        pixels = contrast * signal + ct_noise(rng, count, (128, 128), SD, 0.5)
        return low_contrast.detection(Grid(pixels, (1, 1)), rod, places)

    truth = np.mean([detection(500).d_prime for _ in range(8)])
    for _ in range(600):
        for found, value, contrast in ((hits, truth, 1), (empties, 0, 0)):
            d_prime, error, _ = detection(10, contrast)
            found.append(abs(d_prime - value) <= error.reach(0.95))
    print(truth, np.mean(hits), np.mean(empties))
    assert 0.93 <= np.mean(hits) <= 0.98
    assert 0.93 <= np.mean(empties) <= 0.98
