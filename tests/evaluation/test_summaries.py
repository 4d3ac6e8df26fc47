"""The core's passes over a stack, against NumPy and SciPy in double precision."""

import tracemalloc

import numpy as np
import pytest
from scipy import fft

import dprime as dp
from dprime import _core
from dprime._statistics.sums import median
from dprime.cases.summary import Summary

pytestmark = pytest.mark.kernels

VIEWS = [np.s_[:], np.s_[::-2, 3:-5, 7:40], np.s_[:, ::-1, ::3], np.s_[:, 4:5, :]]


def summarised(stack):
    found = Summary("", stack)
    return found.means, found.sds, found.thumbnails(), found.mean_image


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "float32", "float64"])
@pytest.mark.parametrize("part", VIEWS)
def test_a_view_gives_the_bits_of_its_copy(rng, dtype, part):
    view = rng.normal(100, 20, (21, 70, 101)).astype(dtype)[part]
    copy, bank = view.copy(), rng.normal(size=(3, *view.shape[1:]))
    assert np.array_equal(dp.correlate(view, bank), dp.correlate(copy, bank))
    assert all(map(np.array_equal, summarised(view), summarised(copy)))
    if view.shape[1] > 1:
        assert np.array_equal(dp.quality.nps(view).power, dp.quality.nps(copy).power)


def test_a_box_is_not_copied(rng):
    box = rng.standard_normal((400, 128, 128), np.float32)[:, 10:110, 10:110]
    tracemalloc.start()
    dp.correlate(box, np.ones((100, 100)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < box.nbytes / 20


@pytest.mark.parametrize(("shape", "bins"), [((20, 31), (1, 1)), ((70, 101), (3, 4))])
def test_moments_and_thumbnails(rng, shape, bins):
    stack = rng.normal(1e6, 2, (9, *shape))
    means, sds, thumbnails, mean_image = summarised(stack)
    np.testing.assert_allclose(mean_image, stack.mean(axis=0), rtol=1e-14)
    np.testing.assert_allclose(means, stack.mean(axis=(1, 2)), rtol=1e-14)
    np.testing.assert_allclose(sds, stack.std(axis=(1, 2)), rtol=1e-11)
    (down, across), (tall, wide) = thumbnails.shape[1:], bins
    kept = (stack - stack[0])[:, : down * tall, : across * wide]
    binned = kept.reshape(9, down, tall, across, wide).sum(axis=(2, 4))
    np.testing.assert_allclose(thumbnails, binned / np.ptp(stack), atol=1e-6)


@pytest.mark.parametrize("shape", [(32, 32), (17, 23), (20, 11)])
def test_fingerprints(rng, shape):
    classes = [rng.standard_normal((count, *shape), np.float32) + count for count in (300, 7)]
    order = rng.permutation(np.arange(1, np.prod(shape)))
    cosines, detail = _core.fingerprint(classes, order, 2)
    pixels = np.concatenate([each - each.mean(axis=0, dtype=float) for each in classes])
    expected = fft.dctn(pixels, axes=(1, 2)).reshape(307, -1)[:, order]
    np.testing.assert_allclose(cosines, expected, atol=0.02)
    taper = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 0.5 for n in shape))
    sizes = np.abs(fft.rfft2((pixels - pixels.mean(axis=(1, 2), keepdims=True)) * taper))
    sizes = (sizes / sizes.mean(axis=0))[:, :, 1:-1]
    ratios = (np.diff(sizes, axis=1) / (sizes[:, 1:] + sizes[:, :-1])).reshape(307, -1)
    np.testing.assert_allclose(detail, ratios - ratios.mean(axis=0), atol=0.01)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("int16", 1e-10)])
@pytest.mark.parametrize("taper", [False, True])
def test_the_spectrum_is_that_of_least_squares_residuals(rng, dtype, tolerance, taper):
    y, x = np.indices((19, 37))
    stack = (rng.normal(9000, 30, (12, 19, 37)) + 5 * x * y - y**2).astype(dtype)
    design = np.reshape([x**0, x, y, x * x, x * y, y * y], (6, -1)).T
    flat = stack.reshape(12, -1).T.astype(float)
    residuals = (flat - design @ np.linalg.lstsq(design, flat)[0]).T.reshape(stack.shape)
    window = (np.sin(np.pi * (y + 0.5) / 19) * np.sin(np.pi * (x + 0.5) / 37)) ** (2 * taper)
    power = (np.abs(np.fft.fft2(residuals * window)) ** 2).mean(axis=0) / (window**2).sum()
    found = dp.quality.nps(stack, taper=taper).power
    np.testing.assert_allclose(found, power, atol=tolerance * power.mean())


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_the_noise_sd_leaves_out_a_fixed_pattern_and_each_images_level(rng, dtype):
    pattern, levels = rng.normal(-1000, 500, (24, 31)), rng.normal(0, 90, (30, 1, 1))
    stack = (pattern + levels + rng.normal(0, 7, (30, 24, 31))).astype(dtype)
    residuals = stack - stack.mean(axis=0, dtype=float)
    expected = np.sqrt(residuals.var(axis=(1, 2)).mean())
    assert expected == pytest.approx(7, rel=0.05)
    assert Summary("", stack).noise_sd() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("shape", [(1,), (2,), (7,), (10, 3), (11, 3)])
def test_the_median_is_numpys(rng, shape):
    values = rng.normal(size=shape)
    assert np.array_equal(median(values), np.median(values, axis=0))
