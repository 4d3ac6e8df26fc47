"""Images that break a premise of d' get the right answer, a status or a refusal."""

import numpy as np
import pytest

import dprime as dp
from dprime.errors import PremiseError
from support import MeanDifference, correlated

pytestmark = pytest.mark.statistics

HOTELLING = dp.Hotelling(dp.channels.laguerre_gauss(32, 15, 5))
DISK = dp.signals.disk(32, 8, amplitude=0.3)


def limits(found):
    return [found.d_prime, found.low, found.high]


@pytest.fixture
def images(rng):
    noise = rng.normal(size=(2, 80, 32, 32))
    return {"absent": noise[0], "present": noise[1] + DISK}


@pytest.fixture(scope="module")
def water(data):
    scans = dp.read_images(data / "water", shape=(256, 256), dtype="<i2")
    return dp.regions(scans, center=(127.5, 127.5), size=32)


def test_water_against_itself_one_unit_higher(water):
    found = dp.evaluate(HOTELLING, absent=water[:25], present=water[25:] + 1)
    assert limits(found) == pytest.approx([0, 0, 0.85], abs=0.005)
    seen = dp.evaluate(HOTELLING, absent=water[:25], present=water[25:] + 1, region_mean="seen")
    assert seen.d_prime == pytest.approx(5.42, abs=0.005)
    with pytest.raises(ValueError, match="same region_mean"):
        dp.compare(found, seen)


@pytest.fixture(scope="module")
def catphan(data):
    return dp.read_images(data / "phantoms/catphan604")


def test_an_empty_place_and_a_rod_in_a_catphan(catphan):
    """With 10 and 16 slices, which count equally in the covariance."""
    channels = dp.channels.laguerre_gauss(32, 16.5, 5)
    empty, rod = (dp.regions(catphan, center=c, size=32) for c in ((127.5, 160.5), (72.5, 129.5)))
    nothing, seen = (
        dp.evaluate(dp.Hotelling(channels), absent=regions[3:13], present=regions[17:33])
        for regions in (empty, rod)
    )
    assert (nothing.d_prime, nothing.low, nothing.detected) == (0, 0, False)
    assert nothing.high < 0.9
    channels -= channels.mean(axis=(1, 2), keepdims=True)
    y, x = (np.einsum("nyx,tyx->nt", part, channels) for part in (rod[3:13], rod[17:33]))
    difference = x.mean(axis=0) - y.mean(axis=0)
    sample = np.sqrt(difference @ np.linalg.solve((np.cov(x.T) + np.cov(y.T)) / 2, difference))
    assert 0 < seen.low < seen.d_prime < sample < seen.high
    assert seen.area == 1


@pytest.mark.parametrize("observer", [HOTELLING, dp.NPW()])
@pytest.mark.parametrize("stray", [17, 22, 27, 32])
def test_a_slice_of_another_module_is_refused(catphan, observer, stray):
    regions = dp.regions(catphan, center=(72.5, 129.5), size=32)[[*range(3, 13), stray]]
    with pytest.raises(PremiseError, match="in image 10"):
        dp.evaluate(observer, absent=regions, signal=DISK)


@pytest.mark.parametrize("display", [None, dp.Window(0, 40, "linear_exact", continuous=True)])
@pytest.mark.parametrize(
    "observer",
    [HOTELLING, dp.NPW(), MeanDifference(), lambda x: x[:, 12:20, 12:20].mean(axis=(1, 2))],
)
def test_no_observer_sees_a_difference_in_level(images, observer, display):
    def found(offset):
        moved = images | {"present": images["present"] + offset}
        return limits(dp.evaluate(observer, **moved, signal=DISK, display=display))

    assert found(3) == pytest.approx(found(0), abs=1e-6)


def test_a_sweep_does_not_either(images):
    moved = images | {"present": images["present"] + 3}
    first, second = (
        dp.sweep_displays(dp.NPW(), [dp.Window(0, 99)], **of, signal=DISK) for of in (images, moved)
    )
    np.testing.assert_allclose(first[0][0], second[0][0], atol=1e-9)


def test_the_mean_is_seen_where_no_offset_can_exist(images):
    white = dp.PowerLawNoise(0, 32, dc_factor=1)
    assert dp.evaluate(HOTELLING, absent=images["absent"], signal=DISK).region_mean == "seen"
    assert dp.evaluate(dp.Ideal(white), **images, signal=DISK).region_mean == "seen"
    exact = [
        dp.predict(dp.NPW(), signal=DISK, noise=white, **keys)
        for keys in ({}, {"region_mean": "ignored"})
    ]
    assert exact == pytest.approx([np.linalg.norm(DISK), np.linalg.norm(DISK - DISK.mean())])


def test_channels_that_span_the_mean_lose_one(images):
    inside = DISK > 0
    found = dp.evaluate(dp.Hotelling([inside, ~inside]), **images)
    assert limits(found) == pytest.approx(limits(dp.evaluate(dp.Hotelling(inside), **images)))
    with pytest.raises(ValueError, match="template is flat"):
        dp.evaluate(np.ones((32, 32)), **images)


def test_each_class_appended_to_itself_is_the_same_evidence(images):
    twice = {side: np.concatenate([stack, stack]) for side, stack in images.items()}
    once, again = (dp.evaluate(HOTELLING, **each) for each in (images, twice))
    assert limits(again) == pytest.approx(limits(once))
    null = dp.evaluate(dp.NPW(), absent=twice["absent"], present=twice["present"] - DISK)
    assert null.low < 0


@pytest.mark.parametrize("rho", [0.36, 0.7])
def test_the_order_of_correlated_slices_does_not_matter(rng, rho):
    absent, present = correlated(rng, 60, (32, 32), rho), correlated(rng, 60, (32, 32), rho) + DISK
    in_order = dp.evaluate(HOTELLING, absent=absent, present=present)
    shuffled = dp.evaluate(
        HOTELLING, absent=rng.permutation(absent), present=rng.permutation(present)
    )
    assert limits(shuffled) == pytest.approx(limits(in_order), rel=1e-3)
    assert shuffled.correlation == pytest.approx(rho, abs=0.03)


def test_shared_backgrounds_give_the_known_signal_result_in_any_order(images, rng):
    absent, gabor = images["absent"], dp.Hotelling(dp.channels.gabor(32))
    present = rng.permutation(absent) + DISK
    inserted = dp.evaluate(gabor, absent=absent, signal=DISK, region_mean="ignored")
    assert limits(dp.evaluate(gabor, absent=absent, present=present)) == pytest.approx(
        limits(inserted)
    )
    learnt = dp.evaluate(dp.NPW(), absent=absent, present=present)
    assert learnt.d_prime == pytest.approx(np.linalg.norm(DISK - DISK.mean()), rel=0.2)


@pytest.mark.parametrize("part", [slice(None), slice(5, 6)])
def test_an_image_in_both_classes_is_refused(images, part):
    images["present"][part] = images["absent"][part]
    number = part.start or 0
    with pytest.raises(PremiseError, match=f"absent image {number} and present image {number}"):
        dp.evaluate(HOTELLING, **images)


@pytest.mark.parametrize(
    ("count", "stray", "message"),
    [
        (4, lambda image: 0 * image, "is blank in image 2"),
        (80, lambda image: 0 * image - 1000, "is blank in image 2"),
        (80, lambda image: np.where(np.arange(32) < 9, -2000, image), "SD far .* in image 2"),
        (80, lambda image: image + 20 * DISK, "swamp the noise in image 2"),
    ],
)
def test_a_stray_image_is_refused_by_its_number(images, count, stray, message):
    few = {side: stack[:count] for side, stack in images.items()}
    few["absent"][2] = stray(few["absent"][2])
    with pytest.raises(PremiseError, match=message):
        dp.evaluate(dp.NPW(), **few, signal=DISK)


def test_classes_with_different_pixels_are_refused(images):
    absent, present = (
        dp.Images(images["absent"], (0.5, 0.5)),
        dp.Images(images["present"], (0.4, 0.4)),
    )
    with pytest.raises(PremiseError, match="pixels of"):
        dp.evaluate(HOTELLING, absent=absent, present=present)


@pytest.mark.parametrize("observer", [HOTELLING, dp.NPW()])
def test_the_slices_of_volumes_are_not_pooled(rng, observer):
    z, y, x = np.ogrid[-7.5:8, -15.5:16, -15.5:16]
    sphere = 0.2 * (z**2 + y**2 + x**2 < 16)
    absent, present = rng.normal(size=(2, 30, 16, 32, 32))
    stacks = {
        "absent": absent.reshape(-1, 32, 32),
        "present": (present + sphere).reshape(-1, 32, 32),
    }
    with pytest.raises(PremiseError, match="only some of the present images"):
        dp.evaluate(observer, **stacks, signal=DISK)


@pytest.mark.parametrize("observer", [HOTELLING, MeanDifference()])
def test_swapped_classes_have_no_d_prime(images, observer):
    found = dp.evaluate(observer, absent=images["present"], present=images["absent"], signal=DISK)
    assert (found.status, np.isnan(limits(found)).all()) == ("inverted", True)


def test_an_inverting_display_is_no_inverted_lesion(images):
    display = dp.Window(0, 20, invert=True)
    assert dp.evaluate(HOTELLING, **images, signal=DISK, display=display).status == "ok"


@pytest.mark.parametrize("signal", [DISK, None])
def test_a_method_that_inverts_the_lesion_does_not_pass(images, signal):
    inverted = images | {"present": images["present"] - 3 * DISK}
    found = dp.compare(*(dp.evaluate(HOTELLING, **of, signal=signal) for of in (images, inverted)))
    assert (found.verdict, found.status) == ("withheld", "inverted")
    assert (dp.overall_verdict([found]), dp.images_for_verdict(found)) == ("withheld", None)


def test_a_set_that_shows_nothing_does_not_pass(rng):
    a, b = (
        dp.evaluate(HOTELLING, absent=x, present=y) for x, y in rng.normal(size=(2, 2, 400, 32, 32))
    )
    found = dp.compare(a, b, margin=0.4)
    assert found.low > -0.4
    assert (found.verdict, found.status) == ("inconclusive", "seen in neither set")


def test_inserted_signals_have_a_verdict_only_for_linear_methods(images):
    a, b = (dp.evaluate(HOTELLING, absent=k * images["absent"], signal=DISK) for k in (1, 0.1))
    assert (dp.compare(a, b).verdict, dp.compare(a, b).status) == ("withheld", "inserted")
    assert dp.compare(a, b, linear=True).verdict == "superior"
    assert dp.dose_reduction({1: a}, {0.5: a, 1: b}).status == "inserted"


def test_a_learnt_template_is_a_lower_bound(images):
    found = dp.evaluate(dp.NPW(), **images)
    assert (found.status, found.high, found.area_interval[1]) == ("lower bound", np.inf, 1)
    assert found.low < np.linalg.norm(DISK)
    assert dp.compare(found, found, margin=9).verdict == "withheld"
    assert dp.images_for_precision(found, 0.2) is None


def test_a_margin_in_area(images, rng):
    fainter = {
        "absent": rng.normal(size=(80, 32, 32)),
        "present": rng.normal(size=(80, 32, 32)) + 0.7 * DISK,
    }
    a, b = (dp.evaluate(HOTELLING, **each) for each in (images, fainter))
    found = dp.compare(a, b, margin_area=0.2)
    assert (found.measure, found.difference) == ("area", pytest.approx(b.area - a.area))
    reach = 1.959964 * np.sqrt(a.ranked.variance + b.ranked.variance + 1 / 80**2)
    assert (found.low, found.verdict) == (pytest.approx(found.difference - reach), "non-inferior")
    assert dp.images_for_verdict(found) < 80
    with pytest.raises(ValueError, match="either margin or margin_area"):
        dp.compare(a, b, margin=0.1, margin_area=0.1)


@pytest.mark.parametrize(
    "observer", [HOTELLING, dp.NPW(), MeanDifference(), lambda of: (of * DISK).sum(axis=(1, 2))]
)
def test_an_offset_inside_a_mask_changes_nothing(images, observer):
    inside = dp.signals.disk(32, 30) > 0
    level, raised = (
        dp.evaluate(
            observer,
            absent=images["absent"] * inside,
            present=(images["present"] + offset) * inside,
            signal=DISK,
        )
        for offset in (0, 5)
    )
    assert limits(raised) == pytest.approx(limits(level), abs=1e-4)


def test_flipped_copies_are_the_same_evidence_to_round_channels(images):
    flipped = {side: np.concatenate([of, of[:, ::-1]]) for side, of in images.items()}
    once, again = (dp.evaluate(HOTELLING, **each) for each in (images, flipped))
    assert limits(again) == pytest.approx(limits(once))


def test_groups_of_one_image_do_not_hide_their_order(rng):
    images = {side: correlated(rng, 60, (32, 32), 0.6) for side in ("absent", "present")}
    plain, grouped = (dp.evaluate(HOTELLING, **images, groups=of) for of in (None, range(120)))
    assert grouped.correlation == plain.correlation == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize("display", [None, dp.Window(0, 20, "linear_exact")])
def test_volumes_are_refused_behind_a_display_and_for_a_function(rng, display):
    absent, noise = rng.normal(size=(2, 480, 32, 32))
    present = noise + 1.5 * DISK * (np.abs(np.arange(480) % 16 - 8) < 2)[:, None, None]
    for observer in (dp.NPW(), lambda of: (of * DISK).sum(axis=(1, 2))):
        with pytest.raises(PremiseError, match="only some"):
            dp.evaluate(observer, absent=absent, present=present, signal=DISK, display=display)


def test_a_difference_that_is_not_the_signal_is_withheld(rng):
    absent, noise = rng.normal(size=(2, 80, 32, 32))
    ring = dp.signals.disk(32, 24) - dp.signals.disk(32, 16)
    found = dp.evaluate(HOTELLING, absent=absent, present=noise + ring, signal=DISK)
    assert found.status in ("unlike the signal", "inverted")
    assert np.isnan(found.d_prime)
    wider = dp.signals.gaussian(32, 10, amplitude=3)
    assert dp.evaluate(HOTELLING, absent=absent, present=noise + wider, signal=DISK).status == "ok"


@pytest.mark.parametrize("scale", [1e-170, 1e-30, 1e170])
@pytest.mark.parametrize("inserted", [False, True])
@pytest.mark.parametrize("observer", [HOTELLING, dp.NPW(), lambda of: (of * DISK).sum(axis=(1, 2))])
def test_the_unit_of_the_pixels_changes_nothing(images, observer, inserted, scale):
    keys = {"absent": images["absent"]} if inserted else images
    plain, scaled = (
        dp.evaluate(observer, **{side: k * of for side, of in keys.items()}, signal=k * DISK)
        for k in (1, scale)
    )
    assert [*limits(scaled), scaled.area] == pytest.approx([*limits(plain), plain.area])
    assert scaled.status == plain.status
