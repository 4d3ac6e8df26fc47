"""Cutting, insertion, levelling and display in the core, against NumPy in double precision."""

import numpy as np
import pytest

import dprime as dp
from dprime.errors import InputError
from dprime.observers.responding import shown_responses
from dprime.pixels.stacks import pixel_moments, with_signal, without_mean

pytestmark = pytest.mark.kernels


@pytest.fixture(params=[(37, 21, 30), (5, 3, 100, 130)], ids=["images", "volumes"])
def shape(request):
    return request.param


@pytest.fixture(params=["uint8", "int16", "int32", "float32", "float64"])
def stack(request, rng, shape):
    return rng.normal(100, 20, shape).astype(request.param)[..., ::-1]


def test_each_image_is_cut_at_its_own_place(rng, stack):
    size = (2, 7, 8)[4 - stack.ndim :]
    corners = rng.integers(0, np.subtract(stack.shape[1:], size) + 1, (len(stack), len(size)))
    cut = dp.regions(stack, center=corners + (np.array(size) - 1) / 2, size=size)
    assert cut.dtype == stack.dtype
    for region, image, corner in zip(cut, stack, corners, strict=True):
        assert np.array_equal(region, image[*map(slice, corner, corner + size)])


@pytest.mark.parametrize(("place", "message"), [(99, "reaches outside"), (np.nan, "finite")])
def test_one_bad_place_is_named(place, message):
    with pytest.raises(InputError, match=message):
        dp.regions(np.ones((3, 9, 9)), center=[(4, 4), (4, 4), (4, place)], size=3)


def test_a_signal_is_added_in_double_precision(rng, stack):
    signal = rng.normal(size=stack.shape[1:])
    assert np.array_equal(with_signal(stack, signal), stack + signal)
    single = with_signal(stack, signal, precise=False)
    assert np.array_equal(single, (stack + signal).astype(np.float32))


def test_the_level_is_that_inside_the_mask(rng, stack):
    axes = tuple(range(1, stack.ndim))
    for inside in (None, rng.random(stack.shape[1:]) < 0.7):
        where = True if inside is None else inside
        expected = (stack - stack.mean(axes, float, keepdims=True, where=where)) * where
        np.testing.assert_allclose(without_mean(stack, inside), expected, atol=1e-10)


def test_the_moments_of_each_pixel(stack):
    mean, variance = pixel_moments(stack)
    np.testing.assert_allclose(mean, stack.mean(0, float), rtol=1e-13)
    np.testing.assert_allclose(variance, stack.var(0, float, ddof=1), rtol=1e-10)


@pytest.mark.parametrize("inserted", [False, True])
def test_responses_behind_a_display(rng, stack, inserted):
    class Inverting(dp.Window):
        def apply(self, images):
            return 255 - super().apply(images)

    signal, *bank = rng.normal(size=(4, *stack.shape[1:]))
    window = dp.Window(100, 50)
    for display in (window, dp.Window(90, 70, gamma=2), dp.Luminance(window), Inverting(100, 50)):
        shown = display.apply(stack + signal * inserted).reshape(len(stack), -1)
        expected = shown @ np.reshape(bank, (3, -1)).T
        found = shown_responses(stack, np.array(bank), display, signal if inserted else None)
        np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())
