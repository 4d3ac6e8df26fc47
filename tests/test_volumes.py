import math

import numpy as np
import pytest
from scipy.special import gamma

import dprime as dp
from dprime.errors import InputError
from dprime.pixels.geometry import frequencies
from support import MeanDifference

#: For slices of 1 and 2 mm.
REFERENCE = {
    "sum": (368.34375, 185.4375),
    "variance": (43.071662, 38.522940),
    "ideal": (1.729979, 1.702132),
    "npw": (0.685931, 0.680877),
    "single slice": (1.303751, 1.356972),
    "multi-slice": (1.525088, 1.454110),
    "volumetric": (1.355656, 1.351492),
}


def reference_case(thickness):
    shape, spacing = (32 // thickness, 32, 32), (thickness, 1, 1)
    center = tuple(side // 2 for side in shape)
    noise = dp.RadialNoise(lambda f: 1 + 1 / np.maximum(f, 1 / 32) ** 3, shape, shape, spacing)
    signal = dp.signals.nodule(shape, 8, 2, amplitude=6, center=center, spacing=spacing)
    plane = dp.channels.laguerre_gauss(32, 8, 4, center=(16, 16))
    near = range(center[0] - 3 // thickness, center[0] + 3 // thickness + 1)
    banks = {
        "single slice": dp.channels.multi_slice(plane, shape[0], center[0]),
        "multi-slice": dp.channels.multi_slice(plane, shape[0], near),
        "volumetric": dp.channels.laguerre_gauss(shape, 8, 4, center=center, spacing=spacing),
    }
    observers = {name: dp.Hotelling(bank) for name, bank in banks.items()}
    return noise, signal, {"ideal": dp.Ideal(noise), "npw": dp.NPW()} | observers


@pytest.mark.kernels
@pytest.mark.parametrize("thickness", [1, 2])
def test_the_reference_case_exactly(thickness):
    noise, signal, observers = reference_case(thickness)
    found = {name: dp.predict(each, signal=signal, noise=noise) for name, each in observers.items()}
    expected = {name: values[thickness - 1] for name, values in REFERENCE.items()}
    assert found | {"sum": signal.sum(), "variance": noise.variance} == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.long
def test_the_reference_case_in_simulated_volumes():
    noise, signal, observers = reference_case(2)
    volumes = noise.sample(3000, seed=1)
    for name, observer in observers.items():
        found = dp.evaluate(observer, absent=volumes, signal=signal)
        assert found.d_prime == pytest.approx(REFERENCE[name][1], rel=0.04)


@pytest.mark.long
@pytest.mark.parametrize("name", ["volumetric", "multi-slice"])
def test_the_interval_is_exact_from_20_volumes(name):
    noise, signal, observers = reference_case(2)
    truth, covered = REFERENCE[name][1], []
    for seed in range(600):
        volumes = noise.sample(40, seed)
        found = dp.evaluate(
            observers[name], absent=volumes[:20], present=volumes[20:] + signal, region_mean="seen"
        )
        covered.append(found.low < truth < found.high)
    assert 0.93 <= np.mean(covered) <= 0.98


@pytest.mark.kernels
def test_slices_and_slabs_have_their_exponents():
    volumes = dp.PowerLawNoise(beta=3, shape=(96, 96, 96), parent=96).sample(12, seed=1)
    f = np.hypot(*frequencies((96, 96)))
    band = (f >= 0.04) & (f <= 0.15)
    for slices, expected in ((1, 2.03), (4, 2.37), (16, 2.82), (96, 3.00)):
        slabs = volumes.reshape(-1, slices, 96, 96).mean(axis=1)
        power = (np.abs(np.fft.rfft2(slabs)) ** 2).mean(axis=0)
        assert -np.polyfit(np.log(f[band]), np.log(power[band]), 1)[0] == pytest.approx(
            expected, abs=0.06
        )


@pytest.mark.kernels
def test_fields_have_their_covariance_and_depend_on_their_number_alone(rng):
    noise = dp.PowerLawNoise(2, (5, 9, 14), parent=(7, 17, 22), spacing=(2.5, 1, 0.8))
    volumes, bank = noise.sample(20_000, seed=1), rng.normal(size=(3, 5, 9, 14)) + 0.2
    exact = noise.covariance(bank)
    np.testing.assert_allclose(
        np.cov(dp.correlate(volumes, bank).T), exact, atol=0.03 * exact.max()
    )
    assert np.array_equal(volumes[70:75], noise.sample(5, 1, 70, threads=1))


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("shape", [(4, 16, 16), (17, 9, 21), (2, 1, 5)])
def test_filters_and_correlations_match_numpy(rng, shape, dtype):
    volumes, axes = rng.normal(0, 100, (3, *shape)).astype(dtype), (1, 2, 3)
    transfer = np.fft.rfftn(rng.normal(size=shape))
    for gains in (transfer, transfer.real):
        expected = np.fft.irfftn(
            np.fft.rfftn(volumes.astype(float), axes=axes) * gains, shape, axes
        )
        tolerance = (1e-5 if dtype == "float32" else 1e-12) * np.abs(expected).max()
        np.testing.assert_allclose(dp.filter_images(volumes, gains), expected, atol=tolerance)
        np.testing.assert_allclose(dp.filter_images(volumes[0], gains), expected[0], atol=tolerance)
    products = np.einsum("nzyx,kzyx->nk", volumes.astype(float), expected)
    np.testing.assert_allclose(
        dp.correlate(volumes, expected), products, atol=1e-5 * np.abs(products).max()
    )
    assert (
        dp.correlate(volumes, expected[0]).shape == dp.correlate(volumes[0], expected).shape == (3,)
    )


def test_signals_and_channels_have_their_closed_forms():
    shape, spacing = (40, 80, 80), (0.5, 0.25, 0.25)
    nodule, voxel = dp.signals.nodule(shape, 16, 2, spacing=spacing), math.prod(spacing)
    assert nodule.sum() * voxel == pytest.approx(
        8**3 * np.pi**1.5 * gamma(3) / gamma(4.5), rel=1e-3
    )
    projected = dp.signals.nodule(
        80, 16, 2.5, amplitude=8 * np.pi**0.5 * gamma(3) / gamma(3.5), spacing=0.25
    )
    np.testing.assert_allclose(nodule.sum(axis=0) * 0.5, projected, atol=0.01)
    bank = dp.channels.laguerre_gauss(shape, 3, 4, spacing=spacing)
    np.testing.assert_allclose(dp.correlate(bank, bank) * voxel, np.eye(4), atol=1e-6)
    own = dp.signals.from_array(
        (9, 20, 20), dp.signals.nodule((60, 60, 60), 60), 12, spacing=(2, 1, 1)
    )
    assert own.sum() * 2 == pytest.approx(6**3 * np.pi**1.5 * gamma(3) / gamma(4.5), rel=1e-3)


def test_every_observer_and_a_display_take_volumes(rng):
    signal = dp.signals.nodule((6, 12, 12), 6)
    signal *= 2 / np.linalg.norm(signal - signal.mean())
    absent, present = rng.normal(size=(2, 400, 6, 12, 12))
    keys = {"absent": absent, "present": present + signal + 5, "signal": signal}
    window = dp.Window(0, 60, continuous=True)
    for observer in (
        dp.NPW(),
        signal,
        lambda regions: dp.correlate(regions, signal),
        dp.CrossCorrelator(),
    ):
        for display in (None, window):
            assert dp.evaluate(observer, display=display, **keys).d_prime == pytest.approx(
                2, abs=0.3
            )
    assert 1 < dp.evaluate(MeanDifference(), **keys).d_prime < 2
    assert dp.evaluate(dp.NPW(), absent=absent, present=present + signal).status == "lower bound"
    assert 0 < dp.evaluate(dp.NPW(dp.EyeFilter()), **keys).d_prime < 2
    y, x = dp.sweep_displays(dp.NPW(), [window], **keys)
    assert np.ptp(dp.roc.area(present=y, absent=x)) < 1e-3
    with pytest.raises(InputError, match="same slices, rows and columns"):
        dp.evaluate(dp.Hotelling(dp.channels.laguerre_gauss(12, 4, 3)), **keys)
    cut = dp.regions(absent, center=(2, 4, 5), size=(3, 5, 5))
    assert np.array_equal(cut, absent[:, 1:4, 2:7, 3:8])
