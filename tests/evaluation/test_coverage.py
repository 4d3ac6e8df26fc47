"""Each interval is a promise, which these simulations with known truth count."""

from contextlib import contextmanager

import numpy as np
import pytest

import dprime as dp
from dprime.errors import PremiseError
from support import MeanDifference, correlated, lumpy, lumpy_power

pytestmark = pytest.mark.long

RUNS = 2000
SHAPE = (6, 6)
# Orthonormal, and each with a mean of zero, so that ignoring the region's mean costs nothing.
BANK = (np.eye(36)[:5] - np.eye(36)[6:11]).reshape(5, *SHAPE) / np.sqrt(2)
UNIT = (BANK[0] + BANK[1]) / np.sqrt(2)
HOTELLING = dp.Hotelling(BANK)


def holds(found, truth):
    return found.low <= truth <= found.high


def runs(count=RUNS):
    """A guard for each run. The checks may refuse sound images in 1% of them."""
    refused = []

    @contextmanager
    def guard():
        try:
            yield
        except PremiseError as error:
            refused.append(error)

    yield from (guard() for _ in range(count))
    assert len(refused) <= 0.01 * count, refused[0]


def results(measure, count=RUNS):
    found = []
    for run in runs(count):
        with run:
            found.append(measure())
    return found


def evaluated(observer, classes):
    return dp.evaluate(observer, absent=classes[0], present=classes[1])


def assert_nominal(held):
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize(("count", "d_prime"), [(10, 0.5), (10, 2), (50, 1), (200, 0.5), (200, 2)])
def test_hotelling_d_prime_and_differences(rng, count, d_prime):
    """One set against an unpaired one and against one whose noise correlates with it at 0.9."""
    held, below, widths = [], [], []
    for run in runs():
        with run:
            own, other = rng.standard_normal((2, 2, count, *SHAPE))
            a, b, c = (
                dp.evaluate(HOTELLING, absent=noise[0], present=noise[1] + true * UNIT)
                for noise, true in [
                    (own, d_prime),
                    (other, d_prime + 0.3),
                    (0.9 * own + 0.19**0.5 * other, d_prime + 0.3),
                ]
            )
            unpaired, paired = dp.compare(a, b), dp.compare(a, c, paired=True)
            held.append([holds(a, d_prime), holds(unpaired, 0.3), holds(paired, 0.3)])
            below.append(a.d_prime < d_prime)
            widths.append([unpaired.high - unpaired.low, paired.high - paired.low])
    assert_nominal(held)
    assert np.mean(below) == pytest.approx(0.5, abs=0.04)
    apart, together = np.nanmean(widths, axis=0)  # a withheld one has not held
    # Where most estimates are cut off at zero, pairing has less to gain.
    assert together < (0.65 * apart if d_prime * count**0.5 > 2 else apart)


@pytest.mark.parametrize(("count", "d_prime"), [(10, 2), (60, 0.5)])
def test_templates_and_known_signals(rng, count, d_prime):
    held, signal = [], d_prime * UNIT
    for run in runs():
        with run:
            absent, noise = rng.standard_normal((2, count, *SHAPE))
            found = [
                dp.evaluate(dp.NPW(), absent=absent, present=noise + signal, signal=signal),
                dp.evaluate(dp.NPW(), absent=absent, signal=signal),
                dp.evaluate(HOTELLING, absent=absent, signal=signal),
            ]
            held.append([holds(each, d_prime) for each in found])
    assert_nominal(held)


@pytest.mark.parametrize(
    ("count", "d_prime", "model"),
    [(50, 0.5, "decaying"), (50, 2, "overlapping"), (200, 1, "decaying")],
)
def test_neighbouring_slices_correlated_at_0_4(rng, count, d_prime, model):
    def scan():
        if model == "decaying":
            return correlated(rng, count, SHAPE, 0.4)
        thin = rng.standard_normal((count + 1, *SHAPE))
        return (2 * thin[1:] + thin[:-1]) / np.sqrt(5)

    held, effective, signal = [], [], d_prime * UNIT
    for run in runs():
        with run:
            a, b = (
                dp.evaluate(HOTELLING, absent=scan(), present=scan() + signal) for _ in range(2)
            )
            template = dp.evaluate(dp.NPW(), absent=scan(), present=scan() + signal, signal=signal)
            held.append([holds(a, d_prime), holds(template, d_prime), holds(dp.compare(a, b), 0)])
            effective.append(a.effective_absent)
    assert_nominal(np.array(held)[:, :2])
    assert np.mean(held, axis=0)[2] >= 0.93  # two estimates both cut off at zero always agree
    assert np.mean(effective) == pytest.approx(
        count / (1.4 / 0.6 if model == "decaying" else 1.8), rel=0.12
    )


def test_correlation_that_only_the_channels_show(rng):
    held = []
    for run in runs():
        with run:
            images = rng.standard_normal((2, 50, 12, 12)) * 10
            for stack in images:
                stack[:, 0, :5] = correlated(rng, 50, (5,), 0.4)
            images[1, :, 0, 0] += 1
            bank = np.eye(144)[:5].reshape(5, 12, 12)
            found = dp.evaluate(
                dp.Hotelling(bank), absent=images[0], present=images[1], region_mean="seen"
            )
            held.append(holds(found, 1))
    assert_nominal(held)


def test_groups(rng):
    held, groups = [], np.tile(np.arange(20), 4)
    for run in runs():
        with run:
            images = np.sqrt(0.5) * (
                rng.standard_normal((2, 20, *SHAPE))[:, groups]
                + rng.standard_normal((2, 80, *SHAPE))
            )
            held.append(
                holds(
                    dp.evaluate(
                        HOTELLING, absent=images[0], present=images[1] + UNIT, groups=groups
                    ),
                    1,
                )
            )
    assert_nominal(held)


@pytest.mark.parametrize("count", [10, 40])
def test_a_learnt_template_finds_nothing_in_pure_noise(rng, count):
    found = results(lambda: evaluated(dp.NPW(), rng.standard_normal((2, count, *SHAPE))))
    assert np.mean([each.empirical_area for each in found]) == pytest.approx(0.5, abs=0.03)
    assert np.mean([each.low > 0 for each in found]) <= 0.05


def test_an_estimator_finds_nothing_in_pure_noise(rng):
    found = results(lambda: evaluated(MeanDifference(), rng.standard_normal((2, 20, *SHAPE))))
    assert_nominal([holds(each, 0) for each in found])


@pytest.mark.parametrize("count", [20, 60])
def test_lumpy_backgrounds(rng, count):
    """A linear observer's d' depends on the spectrum alone, which is known."""
    noise = dp.RadialNoise(lambda f: lumpy_power(f) + 0.09, 32)
    observers = [dp.Hotelling(dp.channels.laguerre_gauss(32, 10, 5)), dp.NPW()]
    unit, held = dp.signals.gaussian(32, 6), []
    sizes = [
        1.5 / dp.predict(each, signal=unit, noise=noise, region_mean="ignored")
        for each in observers
    ]
    for run in runs(1000):
        with run:
            a, p = (
                lumpy(rng, count) + 0.3 * rng.standard_normal((count, 32, 32)) for _ in range(2)
            )
            found = [
                dp.evaluate(o, absent=a, present=p + k * unit, signal=unit)
                for o, k in zip(observers, sizes, strict=True)
            ]
            held.append([holds(each, 1.5) for each in found])
    assert_nominal(held)


@pytest.mark.parametrize("count", [20, 100])
def test_a_nonlinear_denoiser(rng, count):
    """It shrinks small values, and so leaves more noise where the lesion is."""
    signal, bank = dp.signals.disk(12, 5, amplitude=0.6), dp.channels.laguerre_gauss(12, 5, 3)

    def denoised(count):
        images = rng.standard_normal((2, count, 12, 12)) + np.array([0 * signal, signal])[:, None]
        return np.sign(images) * np.maximum(0, np.abs(images) - 0.8)

    centred = bank - bank.mean(axis=(1, 2), keepdims=True)
    y, x = (np.einsum("nyx,tyx->nt", each, centred) for each in denoised(200_000))
    difference = x.mean(axis=0) - y.mean(axis=0)
    true = np.sqrt(difference @ np.linalg.solve((np.cov(x.T) + np.cov(y.T)) / 2, difference))
    found = results(lambda: evaluated(dp.Hotelling(bank), denoised(count)))
    assert_nominal([holds(each, true) for each in found])


def test_dose_reduction(rng):
    def series(efficiency, exponent):
        true = {dose: 2 * (efficiency * dose / 100) ** exponent for dose in (25, 50, 100)}
        noise = {dose: rng.standard_normal((2, 60, 1, 1)) for dose in true}
        return {
            dose: dp.evaluate(
                dp.NPW(), absent=n[0], present=n[1] + true[dose], signal=[[1]], region_mean="seen"
            )
            for dose, n in noise.items()
        }

    found = results(lambda: dp.dose_reduction(series(1, 0.5), series(2, 0.4)), 1000)
    assert np.mean([holds(each, 0.5) for each in found]) >= 0.93  # limits past the doses are open
    assert np.mean([np.isnan(each.reduction) for each in found]) <= 0.01
    assert np.nanmedian([each.reduction for each in found]) == pytest.approx(0.5, abs=0.02)


def test_the_planned_numbers_of_images_deliver(rng):
    def measured(count, d_prime):
        noise = rng.standard_normal((2, count, *SHAPE))
        return dp.evaluate(HOTELLING, absent=noise[0], present=noise[1] + d_prime * UNIT)

    pilot = dp.compare(measured(20, 1.5), measured(20, 1.5), margin=0.3)
    true = pilot.first.d_prime
    count = dp.images_for_verdict(pilot, difference=0.3)
    verdicts = results(
        lambda: dp.compare(measured(count, true), measured(count, true + 0.3), margin=0.3), 600
    )
    assert np.mean([each.low > -0.3 for each in verdicts]) == pytest.approx(0.8, abs=0.05)
    count = dp.images_for_precision(pilot.first, 0.3)
    widths = [each.high - each.low for each in results(lambda: measured(count, true), 200)]
    assert np.median(widths) == pytest.approx(0.6, rel=0.02)
    assert dp.images_for_verdict(pilot, difference=-0.3) is None
