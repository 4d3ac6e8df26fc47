"""Any array gives the reference's answer or a Python exception, and never a crash."""

import contextlib
import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import dprime as dp
from dprime import _core
from dprime.errors import InputError
from support import reference_area, reference_filter, reference_reconstruction, reference_window

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

DTYPES = st.sampled_from(
    [
        "?",
        "i1",
        "u1",
        "<i2",
        ">i2",
        "<u2",
        ">u2",
        "i4",
        ">i8",
        "u8",
        "f2",
        "<f4",
        ">f4",
        "<f8",
        ">f8",
    ]
)
SIDES = st.tuples(st.integers(1, 19), st.integers(1, 19))


def mapped(array):
    with tempfile.TemporaryFile() as file:
        array.tofile(file)
        return np.memmap(file, array.dtype, "r", shape=array.shape)


LAYOUTS = [
    lambda a: a,
    np.asfortranarray,
    lambda a: np.flip(np.flip(a).copy()),
    lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    lambda a: np.broadcast_to(a[:1], a.shape),
    lambda a: np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    mapped,
]


@st.composite
def laid_out(draw, shape):
    dtype = np.dtype(draw(DTYPES))
    wild = draw(st.integers(0, 3)) == 0 or dtype.kind != "f"
    elements = None if wild else {"min_value": -1024, "max_value": 1024}
    return draw(st.sampled_from(LAYOUTS))(draw(arrays.arrays(dtype, shape, elements=elements)))


def assert_answer_or_refusal(call, inputs, reference, scale):
    """Moderate finite input must be answered, and no other may be answered wrongly."""
    before = [array.tobytes() for array in inputs]
    values = [array.astype(float) for array in inputs]
    sizes = [np.abs(each).max() for each in values]
    try:
        found = call(*inputs)
    except InputError:
        assert not np.prod(np.maximum(sizes, 1)) < 1e30
    else:
        assert np.isfinite(sizes).all()
        expected = reference(*values)
        if np.isfinite(expected).all():
            np.testing.assert_allclose(found, expected, rtol=0, atol=scale(*sizes) + 1e-30)
    assert [array.tobytes() for array in inputs] == before


@given(st.data(), SIDES, st.integers(1, 5), st.integers(1, 12))
def test_correlate(data, sides, count, templates):
    inputs = data.draw(laid_out((count, *sides))), data.draw(laid_out((templates, *sides)))
    assert_answer_or_refusal(
        dp.correlate,
        inputs,
        lambda x, t: np.einsum("nyx,tyx->nt", x, t),
        lambda x, t: 1e-6 * x * t * np.prod(sides),
    )


@given(st.data(), SIDES)
def test_filter_images(data, sides):
    inputs = data.draw(laid_out((2, *sides))), data.draw(laid_out((sides[0], sides[1] // 2 + 1)))
    assert_answer_or_refusal(dp.filter_images, inputs, reference_filter, lambda x, t: 2e-5 * x * t)


@given(
    laid_out(st.tuples(st.integers(1, 40), st.integers(1, 40))),
    st.floats(-1e5, 1e5),
    st.floats(1, 1e6),
    st.sampled_from(["linear", "linear_exact", "sigmoid"]),
)
def test_windows(pixels, level, width, function):
    window = dp.Window(level, width, function)
    assert_answer_or_refusal(
        window.apply,
        [pixels],
        lambda x: 255 * reference_window(x, level, width, function),
        lambda x: 0.501,
    )


@given(
    laid_out(st.tuples(st.just(2), st.integers(1, 200))),
    laid_out(st.tuples(st.just(2), st.integers(1, 200))),
)
def test_roc_area(present, absent):
    assert_answer_or_refusal(
        lambda x, y: dp.roc.area(present=x, absent=y),
        [present, absent],
        reference_area,
        lambda x, y: 1e-12,
    )


@given(laid_out(SIDES), st.integers(1, 20), st.floats(0.2, 5))
def test_reconstruct(sinogram, size, spacing):
    assert_answer_or_refusal(
        lambda x: dp.ct.reconstruct(x, size, spacing),
        [sinogram],
        lambda x: reference_reconstruction(x, size, spacing),
        lambda x: 1e-4 * x / spacing,
    )


ANY_ARRAY = st.one_of(
    laid_out(arrays.array_shapes(min_dims=1, max_dims=4, min_side=1, max_side=3)),
    arrays.arrays(
        st.sampled_from(["f8", "f4", "i2", "c8", "U1"]),
        arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3),
    ),
)
ANY_SIZE = st.sampled_from([0, 1, 2, 3, 2**62, 2**64 - 1])
ANY_SIDES = st.tuples(ANY_SIZE, ANY_SIZE)
PIVOTS = ("noncentral F", "noncentral t", "chi-square")


@settings(max_examples=400)
@given(
    ANY_ARRAY,
    ANY_ARRAY,
    ANY_SIZE,
    ANY_SIDES,
    ANY_SIDES,
    st.floats(),
    st.floats(),
    st.sampled_from(["ramp", "sigmoid", "table"]),
)
def test_the_core_itself_checks_what_it_is_given(a, b, size, crop, grid, low, high, curve):
    def display(luminance=None):
        return _core.Display(
            curve, low, high, b if curve == "table" else None, 1, False, 2, True, luminance
        )

    def mapped_d_primes():
        sums = _core.DetectabilityMap(crop, b, bool(size))
        sums.add(a, 2)
        return sums.d_primes(np.ones(len(b)), rule, 2)

    def fingerprints():
        return _core.Fingerprints([a], np.arange(a.shape[0] if a.ndim else 0), [16], 2)

    rule = (curve == "ramp", low, high)
    method = (*(np.ones((4, side)) for side in (1, 1, *a.shape)[-2:]), size, b if size else None)
    calls = [
        lambda: _core.correlate(a, b, 2),
        lambda: _core.filter_images(a, b, 0),
        lambda: _core.mean_power(a, method, 2),
        lambda: _core.detrend(a, method, 2),
        lambda: _core.survey(a, b, None, 2),
        lambda: _core.survey(a, None, (low, [size], grid[0], grid[1], crop), 2),
        lambda: _core.pixel_moments(a, 2),
        lambda: _core.cut_regions(a, [[size, *grid]], crop),
        lambda: _core.insert_signal(a, b, bool(size), 2),
        lambda: _core.remove_level(a, b if size else None, 2),
        lambda: _core.correlate_shown(a, b if size else None, display(), b, 2),
        lambda: fingerprints().correlate([size], 2),
        lambda: fingerprints().alike(size, [low], 2),
        lambda: _core.lagged_products(a, size),
        lambda: _core.autocovariance(a, grid, crop),
        lambda: _core.white_noise(size, crop[0], size, size, 0, 2),
        lambda: _core.FieldGenerator(crop, grid, a, grid, b).sample(size, 0, 0, 0, 2),
        lambda: _core.apply_display(a, display(), 2),
        lambda: _core.apply_display(a, display(b), 2),
        lambda: _core.count_clipped(a, low, high, 2),
        lambda: _core.correlate_displayed(a, [display()], b, 2),
        lambda: _core.roc_area(a, b, 2),
        lambda: _core.roc_placements(a, b, 2),
        lambda: _core.reconstruct(a, size, low, b, 2),
        lambda: _core.scan(a, b, [], size, low, 2),
        lambda: _core.VolumeGenerator((size, *crop), (size, *grid), a).sample(size, 0, 0, 0, 2),
        lambda: _core.lumpy_fields(crop, (min(low, 1e3), 1, min(high, 10), 0), size, 0, 0, 0, 2),
        lambda: _core.poisson_counts(a, size, 0, 0, 2),
        lambda: _core.pooled([(a, low, high), (b, high, low)], size),
        lambda: _core.varying_pixels(a, b),
        lambda: _core.d_primes_of_responses(a, b, bool(size), rule, 2),
        lambda: _core.d_primes(a, a, False, size, b, rule, True, 2),
        lambda: _core.d_primes(a, b, True, size, b, rule, False, 2),
        lambda: [_core.pivot_limit(name, low, high, high, 1, size, 0.5) for name in PIVOTS],
        mapped_d_primes,
    ]
    for call in calls:
        with contextlib.suppress(ValueError, TypeError, MemoryError):
            assert isinstance(call(), np.ndarray | tuple | list)


@pytest.mark.parametrize("name", PIVOTS)
def test_a_pivot_with_next_to_no_degrees_of_freedom_ends(name):
    assert isinstance(_core.pivot_limit(name, 2e-73, 5e-324, 5e-324, 1, 1, 0.5), float)
