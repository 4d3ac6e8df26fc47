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
    return found.means, found.sds, found.take_traces().thumbnails, found.mean_image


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


@pytest.mark.parametrize(
    ("shape", "bins"),
    [((20, 31), (1, 1)), ((70, 101), (3, 4)), ((9, 3), (1, 1)), ((40, 70), (2, 3))],
)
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


@pytest.mark.parametrize("shape", [(24, 31), (50, 64), (100, 90), (3, 30, 22), (30, 6)])
def test_the_samples_and_the_strengths(rng, shape):
    strengths = np.exp(rng.normal(0, 0.5, 41))
    stack = (rng.normal(size=(*shape, 41)) * strengths).transpose(-1, *range(len(shape))) + 500
    summary = Summary("", stack)
    _, samples, unit = summary.take_traces()
    step = int(np.ceil(np.sqrt(stack[0].size / 1024)))
    expected = (stack - stack[0])[..., ::step, ::step].reshape(41, -1)
    np.testing.assert_allclose(samples * unit, expected, atol=1e-5)
    if min(shape[-2:]) >= 20:
        middle = (np.array(shape) - 1) / 2
        box = dp.regions(stack, center=middle, size=(1, 20, 20)[-len(shape) :])
        steps, sds = np.diff(np.diff(box), axis=-2).reshape(41, -1), np.ones(41)
        for _ in range(5):
            sds = np.linalg.norm(steps - np.average(steps, 0, 1 / sds), axis=1)
        np.testing.assert_allclose(summary.strengths().sds * unit, sds, rtol=1e-5)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize("symmetric", [False, True])
def test_the_survey_gives_the_same_bits_with_templates_and_with_threads(rng, dtype, symmetric):
    stack, bank = rng.normal(90, 30, (203, 96, 96)).astype(dtype), rng.normal(size=(5, 96, 96))
    if symmetric:
        bank = np.asarray(dp.channels.laguerre_gauss(96, 9, 5))
    moments, mean, _, _ = _core.survey(stack, None, None, 1)
    with_bank = _core.survey(stack, bank, None, 3)
    assert all(map(np.array_equal, (moments, mean, dp.correlate(stack, bank)), with_bank))
    # An image is recognised in the other class by its SD.
    assert np.array_equal(_core.survey(stack[1:2], None, None, 1)[0], moments[1:2])


def test_evaluate_reads_each_image_once(rng, monkeypatch):
    absent, present = rng.standard_normal((2, 600, 32, 32))
    signal, read = dp.signals.disk(32, 5), []

    def counted(kernel):
        return lambda images, *rest: read.append(len(images)) or kernel(images, *rest)

    for name in ("survey", "correlate"):
        monkeypatch.setattr(_core, name, counted(getattr(_core, name)))
    observer = dp.Hotelling(dp.channels.laguerre_gauss(32, 6, 4))
    dp.evaluate(observer, absent=absent, present=present + signal, signal=signal)
    assert [count for count in read if count > 100] == [600, 600]


def features_of(classes, shape):
    """The cosines from the lowest frequency up, and the detail."""
    pixels = np.concatenate([each - each.mean(axis=0, dtype=float) for each in classes])
    down, across = np.indices(shape)
    rising = np.argsort((down * shape[1]) ** 2 + (across * shape[0]) ** 2, None, kind="stable")[1:]
    cosines = fft.dctn(pixels, axes=(1, 2)).reshape(len(pixels), -1)[:, rising]
    taper = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 0.5 for n in shape))
    sizes = np.abs(fft.rfft2((pixels - pixels.mean(axis=(1, 2), keepdims=True)) * taper))
    sizes = (sizes / sizes.mean(axis=0))[:, :, 1:-1]
    ratios = (np.diff(sizes, axis=1) / (sizes[:, 1:] + sizes[:, :-1])).reshape(len(pixels), -1)
    return cosines / np.linalg.norm(cosines, axis=0), ratios - ratios.mean(axis=0)


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ((32, 32), [20, 80, 300, 1023, 465]),
        ((17, 23), [20, 80, 390, 160]),
        ((20, 11), [20, 80, 219]),
        ((3, 7), [20]),
    ],
)
def test_fingerprints(rng, shape, sizes):
    classes = [rng.standard_normal((count, *shape), np.float32) + count / 9 for count in (300, 7)]
    order, rows = rng.permutation(307), rng.permutation(307)[:21]
    prints = _core.Fingerprints(classes, order, (20, 80, 300), 2)
    assert prints.band_sizes == sizes
    cosines, detail = features_of(classes, shape)
    bands = [cosines[:, :size] for size in sizes]
    if cosines.shape[1] >= 300:
        bands[-1] = detail
    units = [band[order] / np.linalg.norm(band[order], axis=1, keepdims=True) for band in bands]
    expected = np.array([each @ each.T for each in units])
    np.testing.assert_allclose(prints.correlate(rows, 2), expected[:, rows], atol=1e-4)

    least = 2.5 / np.sqrt(sizes)
    pairs, correlations = prints.alike(307, least, 2)
    first, second, band = pairs.T
    np.testing.assert_allclose(correlations, expected[band, first, second], atol=1e-4)
    listed, heights = np.zeros(expected.shape, bool), expected - least[:, None, None]
    listed[band, first, second] = True
    assert (listed == np.triu(heights > 0, 1))[np.abs(heights) > 1e-4].all()


def test_images_that_do_not_vary_have_no_fingerprints():
    flat = np.ones((9, 32, 32), np.float32)
    assert _core.Fingerprints([flat], np.arange(9), (20, 80), 1).band_sizes == []


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(50, 1), (50, 37), (6, 100)])
def test_lagged_products(rng, dtype, shape):
    rows = rng.normal(size=shape).astype(dtype)
    products = [np.diagonal(rows.astype(float) @ rows.T, lag) for lag in range(19)]
    expected = [[np.sum(each**power) for each in products] for power in (1, 2)]
    np.testing.assert_allclose(_core.lagged_products(rows[None], 19), expected, 1e-5, 1e-4)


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
