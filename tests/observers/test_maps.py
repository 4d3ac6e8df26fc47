import tracemalloc

import numpy as np
import pytest

import dprime as dp
from dprime.errors import InputError, InputTypeError, PremiseError

pytestmark = pytest.mark.kernels

SHAPE = (9, 12)
SIGNAL = dp.signals.disk(SHAPE, 4, amplitude=8)
CHANNELS = dp.channels.laguerre_gauss(SHAPE, 5, 4)


@pytest.fixture
def scans(rng):
    """With a strong pattern, and noise that grows to the right."""
    noise = rng.normal(size=(21, 37, 46)) * np.linspace(5, 20, 46)
    return noise + rng.normal(-20_000, 900, (37, 46))


@pytest.mark.parametrize(("dtype", "tolerance"), [("int16", 2e-4), ("float32", 2e-4), ("f8", 1e-9)])
@pytest.mark.parametrize("region_mean", [None, "ignored"])
@pytest.mark.parametrize(
    "observer", [dp.Hotelling(CHANNELS), dp.Hotelling(CHANNELS, dp.InternalNoise(4, 0.5)), -SIGNAL]
)
def test_each_place_has_the_d_prime_of_its_region(scans, observer, region_mean, dtype, tolerance):
    scans, keys = scans.astype(dtype), {"signal": SIGNAL, "region_mean": region_mean}
    found = dp.detectability_map(observer, absent=scans, **keys, threads=1)
    windows = np.lib.stride_tricks.sliding_window_view(scans.astype(float), SHAPE, axis=(1, 2))
    expected = np.full(scans.shape[1:], np.nan)
    expected[4:-4, 6:-5] = dp.d_prime(observer, absent=np.moveaxis(windows, 0, 2), **keys)
    np.testing.assert_allclose(found, expected, rtol=tolerance)
    again = dp.detectability_map(observer, absent=scans, **keys, threads=3)
    assert np.array_equal(found, again, equal_nan=True)


def test_it_follows_the_noise_and_is_nan_where_there_is_none():
    scans = dp.noise.white(600, 64, seed=1) * np.repeat([0, 4, 8, 8], 16).astype(np.float32)
    found = dp.detectability_map(dp.NPW(), absent=scans - 1000, signal=SIGNAL)[4:-4]
    assert np.isnan(found[:, :11]).all()
    expected = np.linalg.norm(SIGNAL) / np.array([4, 8])
    assert found[:, [24, 48]].mean(axis=0) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize(("dtype", "power"), [("f4", -90), ("f4", 80), ("f8", -600), ("f8", 600)])
def test_the_unit_of_the_pixels_does_not_matter(scans, dtype, power):
    plain, scaled = (
        dp.detectability_map(
            dp.Hotelling(CHANNELS), absent=scans.astype(dtype) * unit, signal=SIGNAL * unit
        )
        for unit in (1.0, 2.0**power)
    )
    np.testing.assert_allclose(scaled, plain, rtol=1e-6)


def test_the_scans_are_not_copied(rng):
    scans = rng.integers(0, 100, (2000, 64, 64), np.int32)
    tracemalloc.start()
    dp.detectability_map(dp.NPW(), absent=scans, signal=SIGNAL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * scans.nbytes


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda a: {"absent": a[:4]}, InputError, "at least 5 scans, and absent has 4"),
        (lambda a: {"absent": a[[0] * 9]}, InputError, "copies of one scan"),
        (lambda a: {"absent": a[:, :8]}, InputError, "give an image within"),
        (lambda a: {"absent": a * (np.arange(21) != 5)[:, None, None]}, PremiseError, r"\[5\] is"),
        (lambda a: {"absent": np.where(a == a[3, 4, 5], np.nan, a)}, InputError, r"\(3, 4, 5\)"),
        (lambda a: {"observer": lambda x: x[:, 0, 0]}, InputTypeError, "linear observer"),
    ],
)
def test_slips_are_explained(scans, change, error, message):
    keys = {"observer": dp.Hotelling(CHANNELS), "absent": scans, "signal": SIGNAL}
    with pytest.raises(error, match=message):
        dp.detectability_map(**keys | change(scans))


def test_a_report_draws_it(scans, tmp_path):
    target = {"center": [18, 22], "diameter": 4, "contrast": 8, "region": 13}
    spec = {"kind": "detectability", "sets": [{"absent": scans}], "targets": [target], "map": True}
    result = dp.run(spec, out=tmp_path)
    own = dp.d_prime(
        dp.Hotelling(dp.channels.laguerre_gauss(13, 4, 5)),
        absent=scans[:, 12:25, 16:29],
        signal=dp.signals.disk(13, 4, amplitude=8),
    )
    assert result.arrays["map_0"][18, 22] == pytest.approx(own, rel=1e-6)
    assert (tmp_path / "map.png").exists()
