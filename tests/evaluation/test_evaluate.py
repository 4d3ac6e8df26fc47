import numpy as np
import pytest
from scipy import stats

import dprime as dp
from dprime._statistics.verdicts import verdict
from support import correlated

pytestmark = pytest.mark.statistics

SIGNAL = dp.signals.gaussian(16, 5, amplitude=0.5)
HOTELLING = dp.Hotelling(dp.channels.laguerre_gauss(16, 6, 5))


@pytest.fixture
def images(rng):
    return {
        "absent": rng.normal(size=(60, 16, 16)),
        "present": rng.normal(size=(50, 16, 16)) + SIGNAL,
    }


def test_the_limits_invert_the_noncentral_f(images):
    channels = HOTELLING.channels - HOTELLING.channels.mean(axis=(1, 2), keepdims=True)
    images["absent"] = images["absent"][:50]
    y, x = (np.einsum("nyx,tyx->nt", images[side], channels) for side in ("absent", "present"))
    difference = x.mean(axis=0) - y.mean(axis=0)
    squared = difference @ np.linalg.solve((np.cov(x.T) + np.cov(y.T)) / 2, difference)
    f = squared * 94 * 25 / (5 * 98)
    found = dp.evaluate(HOTELLING, **images)
    limits = np.array([found.low, found.d_prime, found.high])
    assert stats.ncf.cdf(f, 5, 94, limits**2 * 25) == pytest.approx([0.975, 0.5, 0.025])
    assert found.binormal_area == pytest.approx(stats.norm.cdf(found.d_prime / np.sqrt(2)))


@pytest.mark.parametrize("observer", [HOTELLING, dp.NPW()])
@pytest.mark.parametrize("amplitude", [10, 100, 1e3, 1e7])
def test_a_huge_d_prime_has_finite_limits(rng, observer, amplitude):
    noise = rng.normal(size=(2, 100, 16, 16))
    found = dp.evaluate(
        observer,
        absent=noise[0],
        present=noise[1] + amplitude * SIGNAL,
        signal=SIGNAL,
        region_mean="seen",
        confidence=0.999,
    )
    assert (
        0.7 * found.d_prime
        < found.low
        < amplitude * np.linalg.norm(SIGNAL)
        < found.high
        < 1.3 * found.d_prime
    )


def test_the_direction_is_never_chosen_from_the_data(images):
    assert dp.evaluate(dp.NPW(), **images, signal=-SIGNAL).high < 0


def test_a_function_is_an_observer_and_cannot_spoil_the_images(images):
    def network(batch):
        batch *= SIGNAL
        return batch.sum(axis=(1, 2))

    before = images["absent"].copy()
    assert dp.evaluate(network, **images, region_mean="seen").d_prime == pytest.approx(
        dp.evaluate(dp.NPW(), **images, signal=SIGNAL, region_mean="seen").d_prime
    )
    assert np.array_equal(images["absent"], before)
    with pytest.raises(ValueError, match="one score for each"):
        dp.evaluate(lambda batch: batch.sum(), **images)


@pytest.mark.parametrize(
    "observer",
    [HOTELLING, dp.NPW(), dp.CrossCorrelator(), lambda x: x[:, 6:10, 6:10].mean(axis=(1, 2))],
)
def test_any_observer_goes_behind_any_display(images, observer):
    class Linear:
        def apply(self, pixels):
            return 3 * pixels + 7

    def behind(display, **changes):
        return dp.evaluate(observer, **(images | changes), signal=SIGNAL, display=display).d_prime

    assert behind(Linear()) == pytest.approx(behind(None))
    assert behind(Linear(), present=None) == pytest.approx(behind(None, present=None))
    assert behind(dp.Luminance(dp.Window(0, 100))) == pytest.approx(behind(None), rel=0.03)
    assert behind(dp.Window(-2.5, 1, "linear_exact")) < 0.7 * behind(None)


def test_a_sweep_equals_one_evaluation_for_each_window(images):
    windows = [dp.Window(level, 2, "linear_exact") for level in (-1, 0, 2)]
    x, y = dp.sweep_displays(dp.CrossCorrelator(), windows, **images, signal=SIGNAL)
    for row, window in enumerate([None, *windows]):
        found = dp.evaluate(dp.CrossCorrelator(), **images, signal=SIGNAL, display=window)
        assert dp.roc.indices(present=x[row], absent=y[row]).snr_a == pytest.approx(
            found.indices().snr_a, rel=1e-5
        )


def test_ten_images_a_class_are_not_wasted_by_halving(rng):
    """A true area of 0.856, which training on half the images puts near 0.71."""
    signal = SIGNAL * 1.5 / np.linalg.norm(SIGNAL)
    areas = [
        dp.evaluate(HOTELLING, absent=a, present=p + signal, region_mean="seen").area
        for a, p in rng.normal(size=(400, 2, 10, 16, 16))
    ]
    assert np.median(areas) == pytest.approx(0.856, abs=0.025)


@pytest.mark.parametrize("observer", [HOTELLING, dp.NPW()])
def test_correlated_slices_do_not_leak_into_their_own_templates(rng, observer):
    def scan():
        return correlated(rng, 20, (16, 16), 0.4)

    areas = [
        dp.evaluate(observer, absent=scan(), present=scan()).empirical_area for _ in range(300)
    ]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.04)


def test_a_template_is_not_learnt_from_a_handful(images):
    with pytest.raises(ValueError, match="give the signal"):
        dp.evaluate(dp.NPW(), absent=images["absent"][:3], present=images["present"])


def test_repeated_images_are_not_more_evidence(images):
    """Nor, then, are new splits of the same images: there is only one, and it needs no seed."""
    once = dp.evaluate(HOTELLING, **images)
    assert dp.evaluate(HOTELLING, **images, seed=9).empirical_area == once.empirical_area
    thrice = {side: np.tile(stack, (3, 1, 1)) for side, stack in images.items()}
    labels = {
        "absent": [f"a{i}" for i in range(60)] * 3,
        "present": [f"p{i}" for i in range(50)] * 3,
    }
    for groups in (labels, labels["absent"] + labels["present"], tuple(labels.values())):
        found = dp.evaluate(HOTELLING, **thrice, groups=groups)
        assert (found.low, found.high, found.effective_absent) == pytest.approx(
            (once.low, once.high, 60)
        )


def test_scores_that_are_not_normal_are_flagged(rng, images):
    assert dp.evaluate(HOTELLING, **images).normal
    absent, present = np.exp(
        3 * (rng.normal(size=(2, 300, 1, 1)) + np.reshape([0, 2], (2, 1, 1, 1)))
    )
    found = dp.evaluate(lambda x: x[:, 0, 0], absent=absent, present=present, region_mean="seen")
    assert (found.normal, found.status) == (False, "not normal")
    assert found.area_interval[0] < stats.norm.cdf(2 / np.sqrt(2)) < found.area_interval[1]
    assert dp.compare(found, found, paired=True, margin_area=0.02).verdict == "non-inferior"


WATER_OBSERVERS = {
    "laguerre-gauss": dp.Hotelling(dp.channels.laguerre_gauss(64, 8, 5)),
    "dense": dp.Hotelling(dp.channels.difference_of_gaussians(64)),
    "gabor": dp.Hotelling(dp.channels.gabor(64)),
    "square": dp.Hotelling(dp.channels.square_bands(64)),
    "npw": dp.NPW(),
    "npwe": dp.NPW(dp.EyeFilter()),
    "cross-correlator": dp.CrossCorrelator(),
    "function": lambda x: x[:, 28:36, 28:36].mean(axis=(1, 2)),
}


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "known"), [*((name, False) for name in WATER_OBSERVERS), ("npw", True), ("npwe", True)]
)
def test_halves_of_a_water_scan_show_nothing(data, rng, name, known):
    water = dp.read_images(data / "water", shape=(256, 256), dtype="<i2")
    regions, signal = (
        dp.regions(water, center=(127.5, 127.5), size=64),
        dp.signals.disk(64, 8) if known else None,
    )
    halves = (np.split(rng.permutation(regions), 2) for _ in range(200))
    found = [
        dp.evaluate(WATER_OBSERVERS[name], absent=a, present=p, signal=signal) for a, p in halves
    ]
    assert np.mean([each.empirical_area for each in found]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([each.low <= 0 <= each.high for each in found]) >= 0.9


def test_real_overlapping_slices_are_found_to_be_correlated(data):
    regions = dp.regions(dp.read_images(data / "mercury/ttf"), center=(156, 309), size=32)
    found = dp.evaluate(dp.NPW(dp.EyeFilter()), absent=regions, signal=dp.signals.disk(32, 5))
    assert found.correlation == pytest.approx(0.36, abs=0.1)
    assert found.effective_absent < 10


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.01, 1, "superior"),
        (0, 1, "non-inferior"),
        (-0.3, 1, "inconclusive"),
        (-1, -0.3, "inconclusive"),
        (-1, -0.31, "inferior"),
    ],
)
def test_verdicts(low, high, expected):
    assert verdict(low, high, 0.3) == expected


def test_one_narrowly_inferior_target_among_many_does_not_decide(rng, images):
    a = dp.evaluate(HOTELLING, **images)
    b = dp.evaluate(HOTELLING, absent=images["absent"], present=images["present"] - SIGNAL)
    narrow = dp.compare(a, b, margin=-dp.compare(a, b).high - 0.01)
    safe = dp.compare(a, a, paired=True, margin=0.1)
    assert (narrow.verdict, safe.verdict, safe.low) == (
        "inferior",
        "non-inferior",
        pytest.approx(0, abs=0.02),
    )
    assert dp.overall_verdict([narrow]) == "inferior"
    assert dp.overall_verdict([narrow, safe, safe]) == "inconclusive"
    assert dp.overall_verdict([dp.compare(a, b), safe, safe]) == "inferior"
    assert dp.overall_verdict([dp.compare(b, a), safe]) == "non-inferior"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda i: {"absent": i["absent"][:3], "present": i["present"][:3]},
            "6 images are too few for 5 channels",
        ),
        (lambda i: {"present": None}, "give present images, or a known signal"),
        (lambda i: {"present": i["present"][:, :8]}, "same rows and columns"),
        (lambda i: {"present": i["present"][:0]}, "present is empty"),
        (
            lambda i: {"present": np.where(i["present"] > 3.5, np.nan, 1)},
            r"present has NaN at index \(",
        ),
        (
            lambda i: {"absent": np.ones((9, 16, 16)), "present": np.ones((9, 16, 16))},
            "do not vary",
        ),
        (lambda i: {"groups": [1, 2, 3]}, "groups must label each"),
        (lambda i: {"confidence": 95}, "between 0 and 1"),
    ],
)
def test_bad_input_is_explained(images, change, message):
    with pytest.raises(ValueError, match=message):
        dp.evaluate(HOTELLING, **(images | change(images)))
