"""How often the intervals of twins hold.

A pool of simulated scans is the population, so its own d' is the truth for samples from it.
"""

import functools

import numpy as np
import pytest
from scipy import ndimage

import dprime as dp
from dprime.evaluation.strengths import best_strength
from dprime.evaluation.twins import Rendering, Twins, evaluate_twins
from dprime.observers.base import Combination
from support import correlated

pytestmark = pytest.mark.long

POOL, RUNS = 600, 1000
CHANNELS = dp.channels.laguerre_gauss(32, 6, 5)
CHANNELS -= CHANNELS.mean(axis=(1, 2), keepdims=True)
LESIONS = np.tile(6 * dp.signals.disk(32, 6), (4, 4))
GRID = {"center": [47.5, 47.5], "area": {"center": [63.5, 63.5], "radius": 100}, "diameter": 6}


def bilateral(scan):
    near = np.array([np.roll(scan, (y, x), (0, 1)) for y in range(-2, 3) for x in range(-2, 3)])
    weights = np.exp(-((near - scan) ** 2) / (2 * 20**2))
    return (weights * near).sum(axis=0) / weights.sum(axis=0)


def total_variation(scan, weight=8):
    """Chambolle's projection."""
    dual = np.zeros((2, *scan.shape), scan.dtype)
    for _ in range(20):
        smooth = scan - weight * sum(p - np.roll(p, 1, axis) for axis, p in enumerate(dual))
        slope = np.array([smooth - np.roll(smooth, -1, axis) for axis in (0, 1)]) / weight
        dual = (dual + slope / 4) / (1 + np.hypot(*slope) / 4)
    return smooth


def network(scan):
    """Two layers with seeded weights, and a skip connection."""
    first, second = np.random.default_rng(0).normal(0, 0.2, (2, 4, 3, 3))
    hidden = [np.maximum(0, ndimage.convolve(scan, kernel)) for kernel in first]
    return scan + sum(map(ndimage.convolve, hidden, second))


FUNCTIONS = {
    "identity": lambda scan: scan,
    "Gaussian": lambda scan: ndimage.gaussian_filter(scan, 1),
    "median 3": lambda scan: ndimage.median_filter(scan, 3),
    "median 5": lambda scan: ndimage.median_filter(scan, 5),
    "bilateral": bilateral,
    "total variation": total_variation,
    "network": network,
}


@functools.cache
def pool(name):
    """(2, scans, places, channels)."""
    rng = np.random.default_rng(30)
    if "erased" in name:
        absent, present = pool("identity")
        erased = rng.random((POOL, 1 if "scans" in name else 16, 1)) < 0.2
        return np.array([absent, np.where(erased, absent, present)])
    scans = rng.normal(0, 15, (POOL, 128, 128)).astype(np.float32)
    twins = [
        [FUNCTIONS[name](scan + added) for scan in scans] for added in (0, np.float32(LESIONS))
    ]
    regions = np.reshape(twins, (2, POOL, 4, 32, 4, 32)).swapaxes(3, 4).reshape(-1, 32, 32)
    return dp.correlate(regions, CHANNELS).reshape(2, POOL, 16, 5)


def true_d_prime(responses):
    change = (responses[1] - responses[0]).mean(axis=(0, 1))
    residuals = (responses - responses.mean(axis=1, keepdims=True)).reshape(-1, len(change))
    return np.sqrt(change @ np.linalg.solve(residuals.T @ residuals / len(residuals), change))


def evaluated(responses):
    _, scans, _, channels = responses.shape
    twins = Twins(responses, Combination(channels > 1, None, np.eye(channels)), np.arange(scans))
    return evaluate_twins(twins, Rendering((1, 1, 1), "ok"), None, "ignored", 0.95, 0)


@pytest.mark.parametrize(
    ("name", "scans"),
    [
        *((name, 10) for name in [*FUNCTIONS, "erased lesions"]),
        ("median 3", 50),
        ("erased scans", 50),
    ],
)
def test_d_prime_and_its_difference_cover(rng, name, scans):
    truth, reference = true_d_prime(pool(name)), true_d_prime(pool("identity"))
    covered, estimates = [], []
    for rows in rng.integers(POOL, size=(RUNS, scans)):
        a, b = (evaluated(pool(each)[:, rows]) for each in ("identity", name))
        change = dp.compare(a, b, paired=True, linear=True, margin=0.1)
        covered.append([b.low < truth < b.high, change.low <= truth - reference <= change.high])
        estimates.append(b.d_prime)
        assert "erased l" not in name or change.verdict in ("inferior", "inconclusive")
    rates = np.mean(covered, axis=0)[: 1 if name == "identity" else 2]
    assert ((rates >= 0.93) & (rates <= 0.98)).all()
    assert np.mean(estimates) == pytest.approx(truth, rel=0.01)


@pytest.mark.parametrize("name", ["identity", "erased lesions"])
def test_the_area_covers(rng, name):
    responses = pool(name)
    centred = responses - responses[0].mean(axis=0)
    noise = np.cov((responses - responses.mean(axis=1, keepdims=True)).reshape(-1, 5).T)
    absent, present = centred @ np.linalg.solve(noise, centred[1].mean(axis=(0, 1)))
    truth = dp.roc.area(present=present.ravel(), absent=absent.ravel())
    limits = np.array(
        [
            evaluated(responses[:, rows]).area_interval
            for rows in rng.integers(POOL, size=(RUNS, 10))
        ]
    )
    rate = np.mean((limits[:, 0] < truth) & (truth < limits[:, 1]))
    assert rate >= 0.93


def test_the_best_of_equal_strengths_has_no_gain(rng):
    gains, winners, listed = [], [], []
    for _ in range(400):
        noise = rng.standard_normal((9, 10, 16, 1))
        reference, *strengths = ([evaluated(np.array([each, each + 2.8]))] for each in noise)
        found = best_strength(reference, strengths, 8)
        gains.append(found.gain)
        winners.append(strengths[found.best][0].d_prime - reference[0].d_prime)
        listed.append(0 in found.as_good)
    gain, low, high = np.transpose(gains)
    assert abs(gain.mean()) < 0.04 < 0.15 < np.mean(winners)
    assert min(np.mean(listed), np.mean((low < 0) & (high > 0))) >= 0.93


def test_the_saving_of_made_doses_covers(rng):
    """Noise that the reference adds raises its variance from 1 to 1.6."""

    def noisier(scan):
        seed = np.float32(scan[0, 0]).view(np.uint32)
        return scan + np.random.default_rng(seed).normal(0, 15 * 0.6**0.5, scan.shape)

    covered = []
    for seed in range(400):
        scans = rng.normal(0, 15, (11, 96, 96))
        area = {"center": [47.5, 47.5], "radius": 100}
        sets = [{"name": "noisier", "process": noisier, "dose": 100}, {"dose": [25, 50, 100]}]
        spec = {
            "kind": "detectability",
            "every_set": {"absent": scans, "absent_area": area, "scanned_dose": 100},
            "sets": sets,
            "targets": [{"diameter": 6, "contrast": 6}],
        }
        saving = dp.run(spec, seed=seed).tables["dose_reduction"].iloc[0]
        covered.append(saving["low"] < 1 - 1 / 1.6 < saving["high"])
    assert 0.93 <= np.mean(covered) <= 0.98


def test_the_paired_saving_of_measured_doses_covers(rng):
    observer, disk, covered = dp.Hotelling(CHANNELS), 6 * dp.signals.disk(32, 6), []
    for _ in range(500):
        noise = {dose: rng.normal(0, 150 / dose**0.5, (2, 100, 32, 32)) for dose in (25, 50, 100)}
        added = noise[100] + rng.normal(0, 15 * 0.3**0.5, noise[100].shape)
        reference, test = (
            {
                dose: dp.evaluate(observer, absent=a, present=p + disk)
                for dose, (a, p) in own.items()
            }
            for own in ({100: added}, noise)
        )
        saving = dp.dose_reduction(reference, test, paired=True)
        covered.append(saving.low < 1 - 1 / 1.3 < saving.high)
    assert 0.93 <= np.mean(covered) <= 0.98


def test_correlated_slices_cover(rng):
    covered = []
    for _ in range(300):
        scans = 15 * correlated(rng, 40, (128, 128), 0.5)
        row = dp.judge(np.copy, absent=scans, contrast=6, seed=1, **GRID).tables["detectability"]
        covered.append(row["low"][0] < 5.31834 * 6 / 15 < row["high"][0])
    assert 0.92 <= np.mean(covered) <= 0.98


def test_a_searchs_area_and_its_difference_cover(rng):
    def searched(scans, seed):
        keys = {"strength": 5, "diameter": 6, "contrast": 12, "search": True, "seed": seed}
        absent, area = rng.normal(0, 15, (scans, 56, 56)), {"center": [27.5, 27.5], "radius": 16}
        tables = dp.judge(ndimage.median_filter, absent=absent, area=area, **keys).tables
        return tables["search"].iloc[1], tables["comparisons"].iloc[0]

    area, change = searched(10_000, 0)
    truths = area["area"], change["difference"]
    covered = [
        [row["low"] < truth < row["high"] for row, truth in zip(rows, truths, strict=True)]
        for rows in (searched(40, seed) for seed in range(300))
    ]
    rates = np.mean(covered, axis=0)
    assert ((rates >= 0.93) & (rates <= 0.98)).all(), rates
