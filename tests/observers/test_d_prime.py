"""`dp.d_prime`, and the core's pivots that `evaluate` shares with it."""

import itertools

import numpy as np
import pytest
from scipy import stats

import dprime as dp
from dprime import _core
from dprime.errors import InputError, InputTypeError, NoVarianceError, PremiseError
from support import python

pytestmark = pytest.mark.statistics

DISK = dp.signals.disk(16, 5, amplitude=0.5)
CHANNELS = dp.channels.laguerre_gauss(16, 6, 5)
HOTELLING = dp.Hotelling(CHANNELS)
PROBABILITIES = (1e-4, 0.025, 0.5, 0.975, 1 - 1e-4)


@pytest.fixture
def images(rng):
    absent, present = rng.normal(size=(60, 16, 16)), rng.normal(size=(45, 16, 16))
    return {"absent": absent, "present": present + DISK + 3}


@pytest.mark.parametrize("df", [1.3, 4, 18, 97.5, 4000, 1e6])
def test_the_limits_invert_scipys_distributions(df):
    for observed, p in itertools.product((0, 0.3, 2, 7, 30, 200), PROBABILITIES):
        known = _core.pivot_limit("chi-square", observed, df + 4, df, 0, 5, p)
        assert known == pytest.approx(observed * np.sqrt(stats.chi2.ppf(p, df) / (df + 4)), 1e-7)
        for sign in (1, -1):
            mean = _core.pivot_limit("noncentral t", sign * observed, df, df, 1, 1, p)
            assert stats.nct.cdf(sign * observed, df, mean) == pytest.approx(1 - p, abs=1e-7)
        for channels in (1, 2.5, 40):
            total = df + channels - 1
            mean = _core.pivot_limit("noncentral F", observed, total, df, 1, channels, p)
            f = observed**2 * df / (channels * total)
            if mean == 0:
                assert stats.f.cdf(f, channels, df) <= 1 - p + 1e-9
            else:
                assert stats.ncf.cdf(f, channels, df, mean**2) == pytest.approx(1 - p, abs=1e-7)


def test_it_is_the_median_of_the_noncentral_f(images):
    images["absent"] = images["absent"][:45]
    bank = CHANNELS - CHANNELS.mean(axis=(1, 2), keepdims=True)
    y, x = (np.einsum("nyx,tyx->nt", images[side], bank) for side in ("absent", "present"))
    difference = x.mean(axis=0) - y.mean(axis=0)
    square = difference @ np.linalg.solve((np.cov(x.T) + np.cov(y.T)) / 2, difference)
    noncentrality = dp.d_prime(HOTELLING, **images) ** 2 * 22.5
    assert stats.ncf.cdf(square * 22.5 * 84 / (5 * 88), 5, 84, noncentrality) == pytest.approx(0.5)


@pytest.mark.parametrize("display", [None, dp.Window(1, 12, "sigmoid")])
@pytest.mark.parametrize("region_mean", [None, "seen", "ignored"])
@pytest.mark.parametrize("inserted", [False, True])
@pytest.mark.parametrize(
    "observer",
    [
        HOTELLING,
        dp.Hotelling(CHANNELS, dp.InternalNoise(0.5, 0.7)),
        dp.Hotelling(CHANNELS, dp.InternalNoise(0.5, 0.7, "channels")),
        dp.NPW(dp.EyeFilter(), dp.InternalNoise(static=0.3)),
        dp.CrossCorrelator(),
        -DISK,
    ],
)
def test_it_equals_that_of_evaluate(rng, observer, inserted, region_mean, display):
    """Wherever `evaluate` allows for nothing, which is in most draws."""
    compared = 0
    for absent, present in rng.normal(size=(4, 2, 60, 16, 16)):
        keys = {"absent": absent, "present": None if inserted else present[:45] + DISK}
        keys |= {"signal": DISK, "display": display, "region_mean": region_mean}
        full = dp.evaluate(observer, **keys)
        if full.normal and full.inflation == pytest.approx(1):
            assert dp.d_prime(observer, **keys) == pytest.approx(full.d_prime, rel=1e-7)
            compared += 1
    assert compared >= 2


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize("display", [None, dp.Window(0, 200)])
def test_leading_axes_are_sets_and_threads_change_no_bit(rng, dtype, display):
    absent, present = (30 * rng.normal(size=(2, 3, 40, 20, 16, 16))).astype(dtype)
    keys = {"absent": absent, "present": present[:, :, :17] + (30 * DISK).astype(dtype)}
    found = dp.d_prime(HOTELLING, **keys, display=display, threads=1)
    assert np.array_equal(found, dp.d_prime(HOTELLING, **keys, display=display, threads=3))
    one = {side: stack[2, 7] for side, stack in keys.items()}
    assert (found.shape, found[2, 7]) == ((3, 40), dp.d_prime(HOTELLING, **one, display=display))


def test_volumes_have_the_shape_of_the_channels_or_the_signal(rng):
    ball, volumes = dp.signals.disk((5, 8, 8), 4), rng.normal(size=(2, 50, 5, 8, 8))
    hotelling = dp.Hotelling(dp.channels.laguerre_gauss((5, 8, 8), 4, 3))
    for observer in (hotelling, dp.NPW()):
        expected = [dp.evaluate(observer, absent=each, signal=ball).d_prime for each in volumes]
        assert dp.d_prime(observer, absent=volumes, signal=ball) == pytest.approx(expected)
    assert dp.d_prime(hotelling, absent=volumes[0], present=volumes[1] + ball) > 2


def test_each_set_ignores_the_mean_inside_its_own_mask(images):
    inside = dp.signals.disk(16, 14) > 0
    masked = {side: stack * inside for side, stack in images.items()}
    both = {side: np.array([images[side], masked[side]]) for side in images}
    expected = [dp.evaluate(HOTELLING, **each).d_prime for each in (images, masked)]
    assert dp.d_prime(HOTELLING, **both) == pytest.approx(expected)


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_the_unit_of_the_pixels_changes_nothing(images, scale):
    scaled = {side: scale * stack for side, stack in images.items()}
    assert dp.d_prime(HOTELLING, **scaled) == pytest.approx(dp.d_prime(HOTELLING, **images))


@pytest.mark.parametrize("function", [dp.d_prime, lambda *a, **k: dp.evaluate(*a, **k).d_prime])
def test_a_networks_batch_and_its_signal(images, function):
    batches = {side: stack[:, None] for side, stack in images.items()}
    assert function(dp.NPW(), **batches, signal=DISK[None]) == function(
        dp.NPW(), **images, signal=DISK
    )


class Tensor:
    def __array__(self, *_, **__):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad")


class Network:
    def forward(self, batch): ...
    def parameters(self): ...

    __call__ = forward


def spoilt(stack, value):
    sets = np.array([stack, stack])
    sets[1, 7] = value
    return sets


@pytest.mark.parametrize("display", [None, dp.Window(0, 20)])
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda a: {"absent": spoilt(a, np.nan)}, InputError, "has NaN at index"),
        (lambda a: {"absent": spoilt(a, 4)}, PremiseError, r"absent\[1, 7\] is blank"),
        (lambda a: {"absent": np.array([a[:9], a[[0] * 9]])}, NoVarianceError, r"set \(1,\)"),
        (lambda a: {"absent": a[:4]}, NoVarianceError, "too few for the channels"),
        (lambda a: {"absent": a[0]}, InputError, "only one image"),
        (lambda a: {"absent": a[:, :8]}, InputError, "same rows and columns"),
        (lambda a: {"present": np.array([a, a])}, InputError, "axes before the images"),
        (lambda a: {"signal": None}, InputError, "give present images"),
        (lambda a: {"region_mean": "no"}, InputError, "region_mean"),
        (lambda a: {"absent": Tensor()}, InputTypeError, "detach"),
        (lambda a: {"observer": Network()}, InputTypeError, "a function of arrays"),
        (lambda a: {"observer": lambda x: x[:, 8, 8]}, InputTypeError, "use evaluate"),
    ],
)
def test_slips_are_explained(images, change, error, message, display):
    keys = {"observer": HOTELLING, "absent": images["absent"], "signal": DISK, "display": display}
    with pytest.raises(error, match=message):
        dp.d_prime(**keys | change(images["absent"]))


def test_it_loads_neither_scipy_nor_pandas():
    loaded = python(
        "import sys, dprime as dp\n"
        "images = dp.noise.white(40, 16, seed=1)\n"
        "observer = dp.Hotelling(dp.channels.laguerre_gauss(16, 6, 5))\n"
        "dp.d_prime(observer, absent=images[:20], present=images[20:] + dp.signals.disk(16, 5))\n"
        "dp.roc.area(present=[1, 3], absent=[2])\n"
        "print(sorted({'scipy', 'pandas'} & set(sys.modules)))"
    )
    assert loaded == "[]\n"
