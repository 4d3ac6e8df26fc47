from fractions import Fraction

import numpy as np
import pytest

import dprime as dp
from dprime.display.monitors import as_seen
from support import PIXEL_TYPES, random_pixels, reference_window

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("linear", [102.2556, 127.8195, 255]),
        ("linear_exact", [102, 127.5, 254.3625]),
        ("sigmoid", [102.3346, 127.5, 224.3345]),
    ],
)
def test_check_values(function, expected):
    window = dp.Window(40, 400, function, continuous=True)
    assert window.apply([0, 40, 239]).tolist() == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("dtype", ["int16", "uint16"])
@pytest.mark.parametrize("function", ["linear", "linear_exact", "sigmoid"])
@pytest.mark.parametrize(
    ("level", "width"),
    [(40, 400), (155, 100), (0.5, 1), (-31768.3, 77.7), (32768, 65536), (6e4, 2e4), (1e6, 3)],
)
@pytest.mark.parametrize(("bits", "invert"), [(8, False), (8, True), (16, False)])
def test_every_sixteen_bit_value_is_right(dtype, function, level, width, bits, invert):
    values = np.arange(65536).astype(dtype)
    fraction = reference_window(values, level, width, function)
    exact = (2**bits - 1) * (1 - fraction if invert else fraction)
    window = dp.Window(level, width, function, bits=bits, invert=invert)
    found = window.apply(values)
    assert found.dtype == f"uint{bits}"
    assert np.abs(found - exact).max() <= 0.5 + 1e-8
    # Large stacks, small ones and floats take different routes to the same greys.
    assert np.array_equal(window.apply(np.tile(values, 5), threads=2)[-65536:], found)
    assert np.array_equal(window.apply(values[::999]), found[::999])
    assert np.array_equal(window.apply(values.astype(np.float32)), found)


def test_exact_halves_round_up():
    values = np.arange(105, 206, dtype=np.int16)
    expected = [int(Fraction(255 * (x - 105), 100) + Fraction(1, 2)) for x in values.tolist()]
    assert dp.Window(155, 100, "linear_exact").apply(values).tolist() == expected


def test_gamma_comes_before_inversion():
    window = dp.Window(50, 100, "linear_exact", gamma=2, invert=True, continuous=True)
    assert window.apply([-5, 25, 50, 200]).tolist() == pytest.approx(
        [255, 255 * 15 / 16, 255 * 3 / 4, 0]
    )


@pytest.mark.parametrize("count", [50, 200_000])
def test_a_long_eight_bit_table_does_not_wrap(rng, count):
    entries, values = rng.integers(0, 256, 4096), rng.integers(-2000, 5000, count).astype(np.int16)
    found = dp.LookupTable(entries, first=-1024).apply(values)
    assert np.array_equal(found, entries[np.clip(values + 1024, 0, 4095)])


def test_the_greyscale_function_and_a_calibrated_monitor():
    assert dp.display.gsdf([1, 512]).tolist() == pytest.approx([0.049982, 130.0653], rel=1e-5)
    ends = dp.display.gsdf([100, 610])
    shown = dp.Luminance(dp.LookupTable(np.arange(256)), *ends).apply(np.arange(256))
    np.testing.assert_allclose(shown, dp.display.gsdf(100 + 2 * np.arange(256)), rtol=1e-6)


def test_clipped_fractions():
    assert dp.Window(50, 100, "linear_exact").clipped([-1, 0, 1, 50, 99, 100, 101, 102]) == (
        0.25,
        0.375,
    )


@pytest.mark.parametrize("weighed", [0, 0.1, 1])
@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_fused_correlation_is_display_then_correlate(rng, dtype, weighed):
    images = random_pixels(rng, (301, 9, 11), dtype)
    displays = [
        dp.Window(100, 300),
        dp.Window(100, 3e4, "sigmoid", gamma=2.2, bits=16),
        dp.Window(0, 500, continuous=True, invert=True),
        dp.Luminance(dp.Window(100, 300)),
        as_seen(dp.Luminance(dp.Window(100, 300, invert=True, bits=10))),
        as_seen(dp.Luminance(dp.Window(100, 300), ambient=0.01)),
    ]
    templates = rng.normal(size=(6, 9, 11)) * (rng.random((6, 9, 11)) < weighed)
    shown = np.array([display.apply(images) for display in displays], float)
    found = dp.display.correlate_displayed(images, displays, templates, threads=2)
    np.testing.assert_allclose(found, np.einsum("dnyx,dyx->nd", shown, templates), atol=1e-8)


def test_a_nan_that_no_template_weighs_is_refused_too():
    images = np.zeros((3, 8, 8))
    images[1, 0, 7] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        dp.display.correlate_displayed(images, [dp.Window(0, 10)], dp.signals.disk(8, 2)[None])


@pytest.mark.parametrize("region_mean", ["seen", "ignored"])
def test_an_inserted_signal_is_swept_as_its_twins_are(rng, region_mean):
    absent, disk = rng.normal(0, 10, (50, 16, 16)), 20 * dp.signals.disk(16, 5)
    windows = [dp.Window(0, 30), dp.Luminance(dp.Window(10, 80)), dp.Window(900, 10)]
    template = rng.normal(size=(16, 16))
    found = dp.sweep_displays(
        template, windows, absent=absent, signal=disk, region_mean=region_mean
    )
    template -= template.mean() if region_mean == "ignored" else 0
    for scores, images in zip(found, (absent + disk, absent), strict=True):
        shown = [images, *(as_seen(window).apply(images) for window in windows)]
        np.testing.assert_allclose(scores, np.tensordot(shown, template), atol=1e-8)
        assert np.ptp(scores[-1]) == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [((0, 0.5), "at least 1"), ((0, 0, "sigmoid"), "above 0"), ((0, 10, "cubic"), "choose from")],
)
def test_bad_windows_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        dp.Window(*settings)


@pytest.mark.parametrize(
    "display",
    [
        dp.Window(40, 400, "sigmoid"),
        dp.Window(40, 400, gamma=0.3, invert=True),
        dp.Window(1e9, 3, "linear_exact", gamma=2.2, bits=10),
        dp.Luminance(dp.Window(40, 400, gamma=2)),
    ],
)
def test_many_floats_are_shown_exactly_as_a_few_are(rng, display):
    low, high = display.input_range
    pixels = rng.uniform(2 * low - high, 2 * high - low, (100, 3000))
    pixels[0, :4] = -1e308, 1e308, low, high
    assert np.array_equal(display.apply(pixels), [display.apply(row) for row in pixels])
