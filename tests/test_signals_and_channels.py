import numpy as np
import pytest
from scipy.special import eval_laguerre

import dprime as dp


@pytest.mark.parametrize("nu", [0, 0.5, 1.5, 2])
def test_a_nodule_has_its_closed_form_volume(nu):
    signal = dp.signals.nodule((301, 400), 200, nu, amplitude=3)
    assert signal.sum() == pytest.approx(3 * np.pi * 100**2 / (nu + 1), rel=1e-3)
    assert np.array_equal(signal, signal[::-1, ::-1])


def test_a_gaussian_is_half_its_peak_at_half_its_diameter():
    assert dp.signals.gaussian(21, 8)[10, [10, 14]].tolist() == [1, 0.5]


def test_an_array_is_copied_or_scaled_by_area(rng):
    array = rng.random((4, 6))
    assert np.array_equal(dp.signals.from_array((8, 8), array)[2:6, 1:7], array)
    assert dp.signals.from_array(32, array, 15).sum() == pytest.approx(array.sum() * 2.5**2)


def test_laguerre_gauss_follows_its_formula():
    y, x = np.mgrid[:40, :31]
    t = 2 * np.pi * ((y - 19.5) ** 2 + (x - 15) ** 2) / 12.8**2
    expected = [np.sqrt(2) / 12.8 * np.exp(-t / 2) * eval_laguerre(n, t) for n in range(8)]
    np.testing.assert_allclose(dp.channels.laguerre_gauss((40, 31), 12.8, 8), expected, atol=1e-14)


def gains(bank):
    return np.fft.fft2(np.fft.ifftshift(bank, axes=(1, 2)))


FREQUENCY = np.hypot(*np.meshgrid(np.fft.fftfreq(65), np.fft.fftfreq(65)))


@pytest.mark.parametrize(("preset", "first"), [("sparse", 1), ("sparse-lcd-ct", 0)])
def test_difference_of_gaussians_has_its_gains(preset, first):
    settings = dp.channels.PRESETS["difference-of-gaussians"][preset]
    sigma = 0.015 * 2.0 ** np.arange(first, first + 3)[:, None, None]
    expected = np.exp(-(FREQUENCY**2) / (8 * sigma**2)) - np.exp(-(FREQUENCY**2) / (2 * sigma**2))
    np.testing.assert_allclose(
        gains(dp.channels.difference_of_gaussians(65, **settings)), expected, atol=1e-12
    )


def test_square_bands_tile_their_octaves():
    found = gains(dp.channels.square_bands(65))
    np.testing.assert_allclose(
        found.sum(axis=0), (FREQUENCY > 1 / 64) & (FREQUENCY <= 1 / 4), atol=1e-12
    )


def sum_of_cosines(gain, shape, center):
    frequencies = [np.fft.fftfreq(side) for side in shape]
    down, across = (
        np.cos(2 * np.pi * np.outer(np.arange(len(f)) - middle, f))
        for f, middle in zip(frequencies, center, strict=True)
    )
    return (
        down @ gain(np.hypot(frequencies[0][:, None], frequencies[1])) @ across.T / np.prod(shape)
    )


@pytest.mark.parametrize(
    ("shape", "center"),
    [((8, 8), (3.5, 3.5)), ((40, 33), (19.5, 16)), ((31, 48), (9.3, 30.75)), ((1, 16), (0, 4))],
)
def test_bands_are_sums_of_cosines_about_any_centre(shape, center):
    """At 8 pixels the lowest channel is 1e-25 of the highest, and must keep its shape."""
    edges = [0, 1 / 8, 1 / 4, 0.75]
    banks = [
        *dp.channels.difference_of_gaussians(shape, count=14, center=center),
        *dp.channels.square_bands(shape, edges, center=center),
    ]
    wanted = [
        lambda f, s=s: np.exp(-0.5 * (f / (1.67 * s)) ** 2) - np.exp(-0.5 * (f / s) ** 2)
        for s in 0.005 * 1.4 ** np.arange(1, 15)
    ] + [lambda f, n=n: (f > edges[n]) & (f <= edges[n + 1]) for n in range(3)]
    for channel, gain in zip(banks, wanted, strict=True):
        expected = sum_of_cosines(gain, shape, center)
        np.testing.assert_allclose(channel, expected, rtol=0, atol=1e-12 * abs(expected).max())


@pytest.mark.parametrize("family", ["difference_of_gaussians", "square_bands"])
def test_centred_bands_are_symmetric_to_the_last_bit(family):
    bank = getattr(dp.channels, family)((50, 67))
    assert np.array_equal(bank, bank[:, ::-1])
    assert np.array_equal(bank, bank[:, :, ::-1])


def test_a_gabor_channel_falls_to_half_at_its_band_edges():
    bank = dp.channels.gabor(257, edges=(1 / 8, 1 / 4), angles=1, phases=1)
    profile = bank[0].sum(axis=0)
    low, middle, high = (
        profile @ np.cos(2 * np.pi * f * np.arange(-128, 129)) for f in (1 / 8, 3 / 16, 1 / 4)
    )
    assert [low / middle, high / middle] == pytest.approx([0.5, 0.5], abs=1e-6)
    assert [
        len(dp.channels.gabor(64, **each)) for each in dp.channels.PRESETS["gabor"].values()
    ] == [40, 16]


def test_a_bank_too_coarse_for_its_region_is_refused():
    with pytest.raises(ValueError, match="rank-deficient on a 16 x 16 region"):
        dp.Hotelling(dp.channels.square_bands(16))
