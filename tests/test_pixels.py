import numpy as np
import pyfftw.interfaces.numpy_fft as fftw
import pytest

import dprime as dp
from support import PIXEL_TYPES, random_pixels, reference_filter

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (9, 9), (32, 32), (37, 53), (101, 130)])
@pytest.mark.parametrize("templates", [1, 3, 7, 10, 19, 48])
def test_correlation_matches_float64(rng, dtype, shape, templates):
    images, bank = random_pixels(rng, (19, *shape), dtype), rng.normal(size=(templates, *shape))
    expected = np.einsum("nyx,tyx->nt", images.astype(float), bank)
    scale = np.sqrt(np.mean(images.astype(float) ** 2) * bank[0].size)
    found = dp.correlate(images, bank)
    assert found.dtype == np.float64
    np.testing.assert_allclose(
        found, expected, rtol=0, atol=scale * (1e-13 if dtype == "float64" else 2e-6)
    )


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_correlation_is_accurate_under_a_large_offset(rng, dtype):
    images = np.rint(rng.normal(-31768, 15, (20, 128, 128))).astype(dtype)
    images[:, 0, 0] = 0  # such as a padding value
    bank = dp.channels.laguerre_gauss(128, 20, 6)
    expected = np.einsum("nyx,tyx->nt", images.astype(float), bank)
    assert np.abs(dp.correlate(images, bank) - expected).max() < 1e-5 * expected.std(axis=0).min()


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
@pytest.mark.parametrize("shape", [(9, 9), (75, 81)])
def test_a_response_has_the_same_bits_in_any_batch(rng, dtype, shape):
    images, bank = random_pixels(rng, (601, *shape), dtype), rng.normal(size=(13, *shape))
    whole = dp.correlate(images, bank, threads=1)
    assert np.array_equal(whole, dp.correlate(images, bank, threads=3))
    assert np.array_equal(whole[::-1], dp.correlate(images[::-1], bank))
    assert np.array_equal(whole[:, 4], dp.correlate(images, bank[4]))
    for index in range(0, 601, 60):
        assert np.array_equal(whole[index], dp.correlate(images[index], bank))


@pytest.mark.parametrize(("pixel", "weight"), [(1e30, 1e30), (1e-30, 1e-30), (1, 1e-60), (1, 1e60)])
def test_correlation_survives_magnitudes_beyond_float32(rng, pixel, weight):
    images = (rng.normal(size=(3, 16, 16)) * pixel).astype(np.float32)
    bank = rng.normal(size=(2, 16, 16)) * weight
    expected = np.einsum("nyx,tyx->nt", images.astype(float), bank)
    np.testing.assert_allclose(dp.correlate(images, bank), expected, rtol=1e-5)


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 1), (1, 6), (17, 16), (32, 33), (45, 100), (257, 38)]
)
@pytest.mark.parametrize("is_complex", [False, True])
def test_filtering_matches_numpy(rng, dtype, shape, is_complex):
    images = random_pixels(rng, (3, *shape), dtype)
    parts = rng.normal(size=(2, shape[0], shape[1] // 2 + 1))
    transfer = parts[0] + 1j * parts[1] if is_complex else parts[0]
    found, expected = dp.filter_images(images, transfer), reference_filter(images, transfer)
    assert found.dtype == (np.float32 if dtype == "float32" else np.float64)
    tolerance = (3e-6 if dtype == "float32" else 1e-13) * np.abs(expected).max()
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def test_filtering_matches_pyfftw_and_ignores_threads(rng):
    images, transfer = rng.normal(size=(24, 96, 120)), rng.random((96, 61))
    found = dp.filter_images(images, transfer, threads=1)
    np.testing.assert_allclose(found, fftw.irfft2(fftw.rfft2(images) * transfer), atol=1e-13)
    assert np.array_equal(found, dp.filter_images(images, transfer, threads=3))
    assert np.array_equal(found[7], dp.filter_images(images[7], transfer))


def test_regions_are_centred_and_checked():
    image = np.arange(256 * 256).reshape(1, 256, 256)
    assert np.array_equal(
        dp.regions(image, center=(94.5, 160.5), size=32), image[:, 79:111, 145:177]
    )
    assert np.array_equal(dp.regions(image, center=(32, 64), size=9), image[:, 28:37, 60:69])
    with pytest.raises(ValueError, match="outside the 256 x 256"):
        dp.regions(image, center=(10, 100), size=32)


def test_each_image_can_have_its_own_centre(rng):
    images = rng.normal(size=(2, 20, 20))
    found = dp.regions(images, center=[(4, 15), (10.5, 2.5)], size=(3, 5))
    assert np.array_equal(found, [images[0, 3:6, 13:18], images[1, 10:13, 1:6]])
    with pytest.raises(ValueError, match="3 rows for 2 images"):
        dp.regions(images, center=[(9, 9)] * 3, size=3)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(
    "kernel",
    [
        lambda x: dp.correlate(x, np.zeros((20, 21))),
        lambda x: dp.filter_images(x, np.zeros((20, 11))),
        lambda x: dp.Window(0, 10).apply(x),
        lambda x: dp.Window(0, 10).clipped(x),
        lambda x: dp.ct.reconstruct(x, 4),
        lambda x: dp.quality.nps(x),
    ],
)
def test_a_non_finite_pixel_is_located(rng, kernel, value):
    images = rng.normal(size=(4, 20, 21)).astype(np.float32)
    images[2, 19, 20] = value
    with pytest.raises(ValueError, match=r"at index \(2, 19, 20\)"):
        kernel(images)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: dp.correlate(np.ones((2, 4, 4)), np.ones((4, 5))), ValueError, "same rows and"),
        (lambda: dp.correlate(np.ones((0, 4, 4)), np.ones((4, 4))), ValueError, "images is empty"),
        (lambda: dp.correlate(np.ones(4), np.ones(4)), ValueError, "images has shape"),
        (lambda: dp.correlate(np.ones((4, 4), complex), np.ones((4, 4))), TypeError, "real"),
        (lambda: dp.correlate(np.ma.masked_less(np.eye(4), 1), np.eye(4)), ValueError, "masked"),
        (lambda: dp.correlate(np.eye(4), np.eye(4), threads=0), ValueError, "threads is 0"),
        (lambda: dp.correlate(np.eye(4) * 1e300, np.eye(4) * 1e300), ValueError, "overflows"),
        (lambda: dp.filter_images(np.ones((4, 4)), np.ones((4, 4))), ValueError, "rfft2 grid"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "float32"])
@pytest.mark.parametrize("shape", [(32, 32), (33, 47), (1, 64), (70, 101)])
@pytest.mark.parametrize("count", [3, 10, 23])
def test_symmetric_templates_are_folded_without_loss(rng, dtype, shape, count):
    bank = rng.normal(size=(count, *shape))
    bank += bank[:, ::-1]
    bank += bank[:, :, ::-1]
    level = {"uint8": 100, "int16": -31768}.get(dtype, 31768)
    images = rng.normal(level, 10, (7, *shape)).astype(dtype)
    for templates in (bank, bank.astype(np.float32)):
        found = dp.correlate(images, templates)
        expected = np.einsum("nyx,tyx->nt", images.astype(float), templates.astype(float))
        np.testing.assert_allclose(found, expected, rtol=0, atol=2e-5 * expected.std(axis=0).max())
        assert np.array_equal(dp.correlate(images[4], templates), found[4])
    bank[-1, -1, -1] += 1e-3  # one weight that differs is enough
    expected = np.einsum("nyx,tyx->nt", images.astype(float), bank)
    np.testing.assert_allclose(dp.correlate(images, bank), expected, rtol=0, atol=5e-3)
