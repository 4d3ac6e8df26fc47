"""`dp.search` on images: what it finds, what it refuses, and how its intervals cover."""

import numpy as np
import pytest
from scipy import ndimage

import dprime as dp
from dprime.errors import InputError, InputTypeError, PremiseError
from support import correlated

SPOT = dp.signals.gaussian(13, 4.71)
UNIT = SPOT / np.linalg.norm(SPOT - SPOT.mean())  # d' is 1 in unit white noise
CHANNELS = dp.Hotelling(dp.channels.laguerre_gauss(13, 5, 4))
APART = np.array([[12, 12], [12, 35], [35, 12], [35, 35], [24, 24]])


def scene(rng, count, signals=1):
    """Absent and present noise, and the places for each present image's signals."""
    places = APART[:signals] + rng.integers(-4, 5, (count, signals, 2))
    return *rng.standard_normal((2, count, 48, 48), np.float32), places


def searched(absent, present, places, d_prime, observer=dp.NPW(), **keys):  # noqa: B008
    present = present.copy()
    for image, own in zip(present, places, strict=True):
        for row, column in own:
            image[row - 6 : row + 7, column - 6 : column + 7] += d_prime * UNIT
    keys = {"signal": UNIT, "locations": places, "threads": 1} | keys
    return dp.search(observer, absent=absent, present=present, **keys)


def test_it_is_a_scan_with_the_signal_less_its_mean(rng):
    absent, present, places = scene(rng, 40)
    found = searched(absent, present + 50, places, 0)
    x, y = (dp.scan(each, UNIT - UNIT.mean()) for each in (absent, present))
    located = np.linalg.norm(y.locations - places[:, 0], axis=1) <= found.radius
    assert found.radius == pytest.approx(4.71, abs=0.5)
    assert np.array_equal(found.marks, y.locations)
    assert found.area == dp.roc.lroc(present=y.scores, absent=x.scores, located=located).area
    assert found.absent_scores == pytest.approx(x.scores, rel=0.05)  # they have unit noise


def test_channels_learn_the_noise_and_a_fixed_pattern_is_taken_off():
    noise = dp.PowerLawNoise(3, 48, k=0.01) + dp.WhiteNoise(1, 48)
    signal, absent = 0.9 * np.pad(SPOT, 4), noise.sample(300, seed=1)
    observer = dp.Hotelling(dp.channels.laguerre_gauss(21, 6, 5))
    plain, best = (
        dp.search(each, signal=2 * signal, absent=absent) for each in (dp.NPW(), observer)
    )
    assert best.low > plain.high
    bead = 40 * dp.signals.disk(48, 3, center=(30, 20))
    beside = dp.search(observer, signal=2 * signal, absent=absent + bead)
    assert (best.background_subtracted, beside.background_subtracted) == (False, True)
    assert beside.area == pytest.approx(best.area, abs=0.02)


def test_channels_do_not_blame_a_method_for_a_blur_that_they_could_undo(rng):
    absent, present, places = scene(rng, 400)
    disk = dp.signals.disk(21, 5, amplitude=0.8)
    present += [
        dp.signals.disk(48, 5, amplitude=0.8, center=at) for at in places[:, 0].clip(12, 35)
    ]
    keys = {"signal": disk, "locations": places.clip(12, 35)}
    observer = dp.Hotelling(dp.channels.laguerre_gauss(21, 5, 5))
    sharp, blurred = (
        dp.search(observer, absent=blur(absent), present=blur(present), **keys)
        for blur in (np.asarray, lambda images: ndimage.gaussian_filter(images, (0, 1.2, 1.2)))
    )
    assert blurred.area == pytest.approx(sharp.area, abs=0.04)


@pytest.mark.parametrize("observer", [dp.NPW(), CHANNELS])
def test_a_window_that_inverts_and_does_not_clip_changes_nothing(rng, observer):
    images, window = scene(rng, 60), dp.Window(0, 40, continuous=True, invert=True)
    plain, shown = (searched(*images, 4, observer, display=each) for each in (None, window))
    assert shown.area == pytest.approx(plain.area, abs=1e-3)


@pytest.mark.parametrize("runs", [40, pytest.param(400, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    ("observer", "pattern", "rho"),
    [(dp.NPW(), 3, 0), (CHANNELS, 0, 0), (CHANNELS, 3, 0), (dp.NPW(), 3, 0.4)],
)
def test_no_signal_scores_chance(rng, observer, pattern, rho, runs):
    areas, located = [], []
    for _ in range(runs):
        fixed, places = pattern * rng.normal(size=(48, 48)), rng.integers(12, 36, (20, 1, 2))
        absent, present = (correlated(rng, 20, (48, 48), rho) + fixed for _ in range(2))
        found = searched(absent, present, places, 0, observer)
        assert found.background_subtracted or not pattern
        areas.append(dp.roc.area(present=found.present_scores, absent=found.absent_scores))
        located.append(found.located)
    assert np.mean(areas) == pytest.approx(0.5, abs=0.3 / runs**0.5)
    assert np.mean(located) == pytest.approx(0.8 * np.pi * found.radius**2 / 36**2, abs=0.025)


def test_comparisons_give_verdicts_and_the_images_needed(rng):
    images = scene(rng, 150)
    strong, weak, none = (searched(*images, d_prime) for d_prime in (4, 3, 0))
    paired, unpaired = (dp.compare(strong, weak, paired=p, margin=0.05) for p in (True, False))
    assert (paired.verdict, paired.difference) == ("inferior", weak.area - strong.area)
    assert paired.high - paired.low < 0.85 * (unpaired.high - unpaired.low)
    assert dp.compare(none, none, margin=0.3).status == "seen in neither set"
    assert dp.images_for_verdict(paired) < dp.images_for_verdict(unpaired) < 150
    inserted = dp.search(dp.NPW(), signal=3 * UNIT, absent=images[0])
    assert dp.compare(inserted, inserted).status == "inserted"
    with pytest.raises(InputError, match="same endpoint, searched area"):
        dp.compare(strong, searched(*images, 3, endpoint="efroc"))
    with pytest.raises(InputTypeError, match="two of search"):
        dp.compare(strong, strong.known_place)


def test_the_premises_are_checked(rng):
    absent, present, places = scene(rng, 40)
    assert searched(absent, present, places, -4).status == "inverted"
    sound = searched(absent, present, places, 3)
    repeats = [np.repeat(each, 4, axis=0) for each in (absent, present, places)]
    assert searched(*repeats, 3).se == pytest.approx(sound.se, rel=0.15)
    blank = np.where(np.arange(40)[:, None, None] == 7, 0, absent)
    with pytest.raises(PremiseError, match="is blank in image 7"):
        searched(blank, present, places, 3)
    with pytest.raises(PremiseError, match="identical"):
        searched(absent, absent, places, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"locations": None}, "give locations"),
        ({"locations": [[20, 20]] * 9}, "9 entries for 10 images"),
        ({"locations": [1, 60]}, "outside the searched area"),
        ({"signal": np.ones((48, 48))}, "leaves one place"),
        ({"locations": [[[20, 20], [9, 9]]] * 10, "endpoint": "lroc"}, "one signal in each"),
        ({"observer": lambda images: images.max(axis=(1, 2))}, "template or a channelized"),
    ],
)
def test_slips_are_explained(rng, change, message):
    with pytest.raises((InputError, InputTypeError), match=message):
        searched(*scene(rng, 10), 3, **change)


@pytest.mark.long
@pytest.mark.parametrize(
    ("endpoint", "signals", "d_prime", "pattern"),
    [
        ("lroc", 1, 3, 0),
        ("lroc", 1, 4, 0),
        ("efroc", 1, 3.5, 0),
        ("efroc", 5, 3, 0),
        ("lroc", 1, 3.5, 3),
    ],
)
def test_intervals_and_differences_cover_from_20_images(rng, endpoint, signals, d_prime, pattern):
    found, fixed = [], pattern * rng.normal(size=(48, 48))
    studies = 2000 if pattern else 1000
    for _ in range(studies):
        own, other = scene(rng, 20, signals), scene(rng, 20, signals)
        alike = *(0.9 * x + 0.436 * y for x, y in zip(own[:2], other, strict=False)), own[2]
        sets = (own, d_prime), (other, d_prime / 1.15), (alike, d_prime / 1.15)
        try:
            first, unpaired, paired = (
                searched(absent + fixed, present + fixed, places, d, endpoint=endpoint)
                for (absent, present, places), d in sets
            )
        except PremiseError:  # it counts as a miss
            continue
        changes = dp.compare(first, unpaired), dp.compare(first, paired, paired=True)
        found.append(
            [(first.area, first.low, first.high), *((c.difference, c.low, c.high) for c in changes)]
        )
    # The truth is the mean over studies of this size, which pay for the noise of their mean image.
    values, low, high = np.moveaxis(found, -1, 0)
    covered = ((low < values.mean(axis=0)) & (values.mean(axis=0) < high)).sum(axis=0) / studies
    assert covered == pytest.approx([0.955] * 3, abs=0.025)
    # A study has six classes, and chance may refuse one class in 10,000.
    assert studies - len(found) <= 2
