import numpy as np
import pytest

import dprime as dp
from dprime import quality
from phantom_scans import blurred_disk, ct_noise, true_f50, true_npw

pytestmark = pytest.mark.statistics


def test_a_cosine_peaks_at_its_frequency_in_mm():
    found = quality.nps(np.tile(np.cos(2 * np.pi * 8 * np.arange(64) / 64), (64, 1)), 0.5)
    assert found.peak_frequency == found.frequencies[found.radial.argmax()] == 0.25


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(32, 32), (21, 34), (20, 33)])
def test_the_spectrum_follows_its_definition(rng, shape):
    regions = rng.normal(5, 3, (70, *shape))
    residuals = regions - regions.mean(axis=(1, 2), keepdims=True)
    expected = (np.abs(np.fft.fft2(residuals)) ** 2).mean(axis=0) * 0.5 * 0.8 / residuals[0].size
    found = quality.nps(regions, (0.5, 0.8), detrend="mean", threads=1)
    np.testing.assert_allclose(found.power, expected, atol=1e-11)
    assert found.sd == pytest.approx(residuals.std())
    assert np.array_equal(
        found.power, quality.nps(regions, (0.5, 0.8), detrend="mean", threads=3).power
    )


def test_detrending_removes_shading_or_structure(rng):
    noise, (y, x) = rng.normal(0, 2, (6, 64, 64)), np.indices((64, 64))
    assert quality.nps(noise + x * y + y**2 - 3 * x).sd == pytest.approx(2, rel=0.02)
    assert quality.nps(noise + rng.normal(0, 50, (64, 64)), detrend="ensemble").sd == pytest.approx(
        2, rel=0.02
    )


@pytest.mark.parametrize("beta", [1.5, 2, 2.5, 3, 3.5])
@pytest.mark.parametrize("side", [64, 256])
def test_fields_give_their_exponent_back(beta, side):
    fields = dp.PowerLawNoise(beta, (side, side)).sample(50, seed=1)
    assert quality.power_law_exponent(fields, 0.07) == pytest.approx(beta, abs=0.1)


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (0.6, 0.5)])
def test_the_ttf_of_a_gaussian_blur(rng, spacing):
    image = (
        -60
        - 300 * blurred_disk((90, 100), (44.3, 51.6), 8, 0.5, spacing)
        + rng.normal(0, 1, (10, 90, 100))
    )
    found = quality.ttf(image, center=(47, 49), radius=16, spacing=spacing)
    assert found.center == pytest.approx((44.3, 51.6), abs=0.02)
    assert found.contrast == pytest.approx(-300, abs=0.5)
    np.testing.assert_allclose(
        found.values[:100], np.exp(-2 * (np.pi * 0.5 * found.frequencies[:100]) ** 2), atol=0.015
    )
    with pytest.raises(ValueError, match="no insert"):
        quality.ttf(rng.normal(size=(90, 100)), center=(47, 49), radius=16)


@pytest.mark.parametrize("eye", [None, dp.EyeFilter()])
def test_fourier_d_prime_is_the_exact_d_prime_of_the_blurred_disk(eye):
    noise = dp.RadialNoise(lambda f: 100 * (0.3 + 8 * f) * np.exp(-20 * f**2), (64, 64))
    spectrum = quality.nps(noise.sample(600, seed=2), 0.5, detrend="mean")
    transfer = quality.ttf(
        blurred_disk((90, 90), (44.2, 45), 16, 1), center=(44, 45), radius=16, spacing=0.5
    )
    signal = 10 * blurred_disk((64, 64), (31.5, 31.5), 4, 1)
    expected = dp.predict(dp.NPW(eye), signal=signal, noise=noise)
    assert quality.fourier_d_prime(
        spectrum, transfer, diameter_mm=4, contrast=10, eye=eye
    ) == pytest.approx(expected, rel=0.02)
    measured = spectrum.noise(64)
    assert dp.predict(dp.NPW(eye), signal=signal, noise=measured) == pytest.approx(
        expected, rel=0.02
    )
    ideal = dp.predict(dp.Ideal(noise), signal=signal, noise=noise)
    assert dp.predict(dp.Ideal(measured), signal=signal, noise=measured) == pytest.approx(
        ideal, rel=0.03
    )
    assert measured.sample(100, seed=3).var() == pytest.approx(noise.variance, rel=0.02)


def test_outliers_are_found_and_not_invented(rng):
    stacks = rng.normal(0, 10, (300, 15, 16, 16))
    assert sum(bool(quality.outlying_slices(stack)) for stack in stacks) == 0
    stacks[0, 3] -= 35
    stacks[0, 9] *= 2
    assert [each[:2] for each in quality.outlying_slices(stacks[0])] == [(3, "mean"), (9, "sd")]


@pytest.mark.parametrize("power", [np.ones_like, np.abs], ids=["white", "ramp"])
@pytest.mark.parametrize("side", [64, 32])
def test_fourier_d_prime_is_exact_or_withheld_for_large_disks(rng, power, side):
    fields = ct_noise(rng, 64, (256, 256), 10, power=power)
    squares = fields.reshape(64, -1, side, 256 // side, side).swapaxes(2, 3)
    spectrum = quality.nps(squares.reshape(-1, side, side), 0.5)
    edge = blurred_disk((90, 90), (44.2, 45), 12, 0.5, (0.5, 0.5))
    transfer = quality.ttf(edge, center=(44, 45), radius=24, spacing=0.5)
    for size in (2, 5, 8, 10, 15):
        found = quality.fourier_d_prime(spectrum, transfer, diameter_mm=size, contrast=10)
        exact = true_npw(power, 10, 0.5, 0.5, size, 10) if size <= side / 4 else np.nan
        assert found == pytest.approx(exact, rel=0.03, nan_ok=True)


def test_a_measured_spectrum_gives_the_ideal_observer_no_advantage():
    noise, disk = (
        quality.nps(dp.noise.white(400, 64, seed=1)).noise(64),
        dp.signals.disk(64, 20, amplitude=0.4),
    )
    assert dp.predict(dp.Ideal(noise), signal=disk, noise=noise) == pytest.approx(7.11, rel=0.03)


@pytest.mark.parametrize(
    ("contrast", "radius", "status"),
    [(600, 8, "ok"), (200, 8, "too noisy"), (900, 2.4, "too small")],
)
def test_a_ttf_that_the_data_cannot_support_is_withheld(rng, contrast, radius, status):
    image = contrast * blurred_disk((60, 60), (29.3, 30.1), radius, 0.8) + rng.normal(
        0, 10, (60, 60)
    )
    found = quality.ttf(image, center=(29, 30), radius=radius)
    assert (found.status, np.isnan(found.frequency_at(0.5))) == (status, status != "ok")
    assert found.contrast == pytest.approx(contrast, rel=0.03)


@pytest.mark.parametrize("fault", ["tilt", "taper", "gap"])
def test_slices_that_would_blur_the_edge_are_left_out(rng, fault):
    def image(z):
        row = 39.6 + 0.15 * z * (fault == "tilt")
        radius = 12 - (fault == "taper") * max(0, z - 15) * 0.8
        gap = (fault == "gap" and z < 4) * blurred_disk((80, 80), (row, 40), radius + 0.4, 0.7)
        rod = blurred_disk((80, 80), (row, 40), radius, 0.7)
        return 900 * rod - 1000 * np.any(gap) * (gap - rod)

    stack = np.array([image(z) for z in range(20)]) + rng.normal(0, 8, (20, 80, 80))
    transfer = quality.ttf(stack, center=(41, 40), radius=12)
    assert transfer.frequency_at(0.5) == pytest.approx(true_f50(0.7), rel=0.03)
    assert len(transfer.slices) < len(stack)


@pytest.mark.parametrize("blur", [0.6, 1.1])
def test_f50_has_no_bias_from_its_bins(blur):
    found = quality.ttf(blurred_disk((90, 90), (44.3, 45.1), 20, blur), center=(44, 45), radius=20)
    assert found.frequency_at(0.5) == pytest.approx(true_f50(blur), rel=0.003)


def test_a_close_neighbour_does_not_spoil_a_rod(rng):
    rod, neighbour = (blurred_disk((120, 160), (60.2, x), 20, 0.8) for x in (55.3, 108))
    image = 120 * rod + 1000 * neighbour + rng.normal(0, 1, rod.shape)
    found = quality.ttf(image, center=(60, 55), radius=20)
    assert found.contrast == pytest.approx(120, abs=0.5)
    assert found.frequency_at(0.5) == pytest.approx(true_f50(0.8), rel=0.03)
