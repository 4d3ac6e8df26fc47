import pickle

import numpy as np
import pytest
from scipy import stats

import dprime as dp
from dprime.errors import InputError

pytestmark = pytest.mark.kernels

LUMPS = dp.LumpyBackground(density=0.01, amplitude=1, sigma=4, shape=(64, 64))
SPOT = dp.signals.gaussian(64, 2 * np.sqrt(8 * np.log(2)), center=(32, 32))  # exp(-r² / 8)


def test_lumps_have_their_moments_even_at_the_edges():
    fields = LUMPS.sample(3000, seed=1).astype(float)
    assert (LUMPS.mean, LUMPS.variance) == pytest.approx((1.005310, 0.502655), abs=1e-6)
    assert LUMPS.power[0, 0] == pytest.approx(101.0647, abs=1e-4)
    assert fields.mean() == pytest.approx(1.005310, rel=0.01)
    assert fields.var() == pytest.approx(0.502655, rel=0.03)
    assert stats.skew(fields, axis=None) == pytest.approx(0.940316, abs=0.05)
    assert np.corrcoef(fields[..., 8:].ravel(), fields[..., :-8].ravel())[0, 1] == pytest.approx(
        0.367879, abs=0.01
    )
    assert fields[:, ::63, ::63].mean() == pytest.approx(1.005310, rel=0.02)


def test_narrow_lumps_keep_their_variance():
    lumps = dp.LumpyBackground(0.5, -2, 0.4, (20, 30), level=5)
    fields = lumps.sample(500, seed=1)
    assert lumps.variance == pytest.approx(np.pi * 0.5 * 4 * 0.16, rel=1e-6)
    assert (fields.mean(), fields.var()) == pytest.approx((lumps.mean, lumps.variance), rel=0.02)


@pytest.mark.parametrize("mean", [0.3, 4, 9.99, 10, 37, 5000])
def test_counts_are_poisson(mean):
    flat = dp.LumpyBackground(1e-9, 0, 1, 100, level=mean)
    counts = dp.PoissonCounts(flat).sample(50, seed=1).ravel()
    edges = np.unique(stats.poisson.ppf(np.linspace(0.0005, 0.9995, 40), mean))
    expected = np.diff([0, *stats.poisson.cdf(edges, mean), 1]) * len(counts)
    assert stats.chisquare(np.bincount(edges.searchsorted(counts)), expected).pvalue > 1e-3


@pytest.mark.parametrize(
    ("background", "gain", "d_prime"),
    [
        (
            dp.RadialNoise(lambda f: 0.001 / np.maximum(f, 1 / 64) ** 3, 64, 64)
            + dp.WhiteNoise(1, 64),
            1,
            1.875729,
        ),
        (LUMPS + dp.WhiteNoise(1, 64), 1, 2.088270),
        (dp.PoissonCounts(LUMPS, gain=10, offset=20), 10, 3.286931),
    ],
)
def test_the_prewhitening_d_prime_of_two_components(background, gain, d_prime):
    observer = dp.Ideal(background)
    rows, columns = np.ix_(*[np.fft.fftfreq(64)] * 2)
    periodic = np.mean(np.abs(np.fft.fft2(gain * SPOT)) ** 2 / background.power_at(rows, columns))
    assert periodic**0.5 == pytest.approx(d_prime, abs=1e-5)
    # Lumps do not wrap round as they do on that grid.
    exact = dp.predict(observer, signal=gain * SPOT, noise=background)
    assert exact == pytest.approx(d_prime, rel=1e-5)
    fields = background.sample(1500, seed=1)
    assert dp.evaluate(observer, absent=fields, signal=gain * SPOT).d_prime == pytest.approx(
        d_prime, rel=0.06
    )
    assert (fields.mean(), fields.var()) == pytest.approx(
        (background.mean, background.variance), rel=0.03, abs=0.03
    )


def test_parts_are_independent_and_a_field_depends_on_its_number_alone():
    unit = dp.WhiteNoise(1, 64)
    background = dp.PoissonCounts(LUMPS + unit + 30) + unit + (unit + unit)
    whole = background.sample(40, seed=5, threads=1)
    assert whole.var() == pytest.approx(0.502655 + 1 + 31.005 + 3, rel=0.02)
    assert np.array_equal(whole[25:], background.sample(15, 5, 25, threads=3))
    assert np.array_equal(whole, pickle.loads(pickle.dumps(background)).sample(40, 5))
    assert sum([unit, unit]).variance == 2


def test_slips_are_explained():
    with pytest.raises(InputError, match="cannot be added"):
        LUMPS + dp.WhiteNoise(1, 32)
    with pytest.raises(InputError, match="the mean count runs from -"):
        dp.PoissonCounts(dp.WhiteNoise(1, 32), offset=1).sample(1, seed=1)
    with pytest.raises(InputError, match="next to no power"):
        dp.predict(dp.Ideal(LUMPS), signal=SPOT, noise=LUMPS)


@pytest.mark.long
def test_the_interval_covers_in_a_skewed_background():
    background = dp.LumpyBackground(0.01, 1, 4, 32) + dp.WhiteNoise(0.5, 32)
    signal, observer = (
        dp.signals.gaussian(32, 6, amplitude=0.7),
        dp.Hotelling(dp.channels.laguerre_gauss(32, 9, 4)),
    )
    truth, covered = (
        dp.predict(observer, signal=signal, noise=background, region_mean="ignored"),
        [],
    )
    for seed in range(600):
        fields = background.sample(100, seed)
        found = dp.evaluate(
            observer, absent=fields[:50], present=fields[50:] + signal, signal=signal
        )
        covered.append(found.low < truth < found.high)
    assert 0.92 <= np.mean(covered) <= 0.98
