import numpy as np
import pytest
from scipy import ndimage, signal

import dprime as dp
from dprime.errors import InputError
from support import PIXEL_TYPES, random_pixels

pytestmark = pytest.mark.kernels


def maps(images, template):
    return np.array([signal.correlate2d(each.astype(float), template, "valid") for each in images])


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
@pytest.mark.parametrize(
    ("shape", "window"),
    [((48, 64), (7, 9)), ((37, 23), (4, 6)), ((9, 1), (9, 1)), ((31, 70), (1, 1))],
)
def test_the_best_place_is_that_of_a_direct_correlation(rng, dtype, shape, window):
    images, template = random_pixels(rng, (5, *shape), dtype), rng.normal(size=window)
    expected, found = maps(images, template), dp.scan(images, template)
    np.testing.assert_allclose(found.scores, expected.max(axis=(1, 2)), rtol=1e-12)
    rows, columns = (found.locations - (np.array(window) - 1) / 2).astype(int).T
    np.testing.assert_allclose(expected[range(5), rows, columns], found.scores, rtol=1e-12)


def test_a_mask_bounds_the_centre_and_the_bits_do_not_depend_on_the_threads(rng):
    images, template = rng.normal(1000, 10, (200, 40, 50)).astype("f4"), rng.normal(size=(5, 7))
    mask = rng.random((40, 50)) < 0.1
    alone, shared = (dp.scan(images, template, mask=mask, threads=n) for n in (1, 3))
    assert np.array_equal(alone.scores, shared.scores)
    expected = maps(images, template)[:, mask[2:-2, 3:-3]].max(axis=1)
    np.testing.assert_allclose(alone.scores, expected, atol=0.02)  # a near tie may go either way
    assert mask[*alone.locations.astype(int).T].all()


def test_local_maxima_are_listed_from_the_highest_and_kept_apart(rng):
    image, template = rng.normal(size=(30, 40)), dp.signals.gaussian(7, 3)
    (expected,) = maps([image], template)
    peaks = np.sort(expected[expected == ndimage.maximum_filter(expected, 3)])[::-1]
    found = dp.scan(image, template, maxima=200)
    np.testing.assert_allclose(found.scores[0, : len(peaks)], peaks)
    assert (found.scores[0, len(peaks) :] == -np.inf).all()
    apart = dp.scan(image, template, maxima=4, separation=12)
    distances = np.linalg.norm(apart.locations[0] - apart.locations[0, :, None], axis=-1)
    assert apart.scores[0, 0] == pytest.approx(peaks[0])
    assert distances[np.triu_indices(4, 1)].min() >= 12


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"template": np.ones((9, 3))}, "does not fit"),
        ({"images": np.where(np.eye(8), np.nan, 0)}, r"NaN at index \(0, 0, 0\)"),
        ({"mask": np.ones((6, 6))}, "that of one image"),
        ({"mask": np.pad(np.zeros((6, 6)), 1, constant_values=1)}, "allows no place"),
    ],
)
def test_slips_are_explained(change, message):
    with pytest.raises(InputError, match=message):
        dp.scan(**{"images": np.ones((8, 8)), "template": np.ones((3, 3))} | change)
