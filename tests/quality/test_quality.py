import numpy as np
import pytest
from scipy import stats

import dprime as dp
from dprime import quality

pytestmark = pytest.mark.statistics


def blurred_disk(shape, center, radius, sd, spacing=(1, 1)):
    """A unit disk under a Gaussian blur, exactly: the blur's mass within the disk."""
    y, x = np.indices(shape)
    r = np.hypot((y - center[0]) * spacing[0], (x - center[1]) * spacing[1])
    return stats.ncx2.cdf((radius / sd) ** 2, 2, (r / sd) ** 2)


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
