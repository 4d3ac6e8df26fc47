"""How often intervals hold, and verdicts and checks err, on images that are not normal."""

import numpy as np
import pytest

import dprime as dp
from dprime.cases import Cases
from dprime.errors import PremiseError
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.task import Task, plain_target
from patients import CHANNELS, DISK, HOTELLING, NPW_SHARE, SIDE, UNIT, Patients, noise

pytestmark = pytest.mark.long

RUNS = 600
ERASING = Patients(sd=0.3, erased=0.2)


def answers(measure, runs=RUNS, unanswered=0.02):
    """The results that have a number. A rate means little unless nearly all do."""
    found = []
    for _ in range(runs):
        try:
            result = measure()
        except PremiseError:
            continue
        if not np.isnan(result.low):
            found.append(result)
    assert len(found) > (1 - unanswered) * runs
    return found


def rate(name, flags):
    """Run with -s, the tests print the figures of the manual."""
    print(f"{name}: {np.mean(flags):.1%}", end="; ")
    return np.mean(flags)


def assert_covered(found, d_prime, area=None, *, least=0.92, bias=0.06):
    assert rate("d' covers", [each.low <= d_prime <= each.high for each in found]) >= least
    ratio = np.median([each.d_prime for each in found]) / d_prime
    assert abs(rate("bias", ratio - 1)) < bias
    if area is not None:
        limits = np.array([each.area_interval for each in found])
        assert rate("area covers", (limits[:, 0] <= area) & (area <= limits[:, 1])) >= 0.92


def evaluated(observer, images):
    return dp.evaluate(observer, **images, threads=1)


@pytest.mark.parametrize("count", [10, 30, 100])
def test_normal_images_keep_the_exact_interval(rng, count):
    found = answers(lambda: evaluated(HOTELLING, Patients().images(rng, count)), unanswered=0.01)
    assert_covered(found, *Patients().truth())
    assert rate("flagged", [not each.normal for each in found]) < 0.1


@pytest.mark.parametrize("inserted", [False, True])
@pytest.mark.parametrize(
    ("spread", "count"), [(0.5, 30), (0.5, 100), (0.8, 10), (0.8, 30), (0.8, 100), (0.8, 400)]
)
def test_backgrounds_that_differ_in_strength(rng, spread, count, inserted):
    patients = Patients(spread=spread)
    make = patients.inserted if inserted else patients.images
    runs, unanswered = 300 if count > 100 else 1000, 0.05 if count == 10 else 0.02
    found = answers(lambda: evaluated(HOTELLING, make(rng, count)), runs, unanswered)
    few = {"least": 0.85, "bias": 0.25} if count == 10 else {}  # only the area is promised
    assert_covered(found, *patients.truth(), **few)


@pytest.mark.parametrize("sizes", [(200, 50), (50, 200)])
def test_lesions_that_differ_in_contrast(rng, sizes):
    patients = Patients(3.33, contrasts=0.5)
    found = answers(lambda: evaluated(HOTELLING, patients.images(rng, *sizes)), 1000)
    assert_covered(found, *patients.truth())


def paired(rng, second, count, correlation=1.0):
    own, other = ([noise(rng, count) for _ in range(2)] for _ in range(2))
    mixed = [
        correlation * a + (1 - correlation**2) ** 0.5 * b for a, b in zip(own, other, strict=True)
    ]
    sets = Patients().images(rng, count, plain=own), second.images(rng, count, plain=mixed)
    return dp.compare(*(evaluated(HOTELLING, images) for images in sets), paired=True, margin=0.3)


def passes(comparison):
    return comparison.verdict in ("superior", "non-inferior")


def in_area(comparison):
    return dp.compare(comparison.first, comparison.second, paired=True, margin_area=0.02)


@pytest.mark.parametrize("count", [10, 30, 100, 400])
def test_a_method_that_erases_a_fifth_of_the_lesions_does_not_pass(rng, count):
    found = answers(lambda: paired(rng, ERASING, count), 150 if count > 100 else RUNS)
    rate("passes", list(map(passes, found)))
    assert rate("unqualified", [passes(each) and each.status == "ok" for each in found]) < 0.04
    assert rate("passes in area", [passes(in_area(each)) for each in found]) < 0.04
    d_prime, area = np.subtract(ERASING.truth(), Patients().truth())
    assert (
        rate("area covers", [each.in_area[1] <= area <= each.in_area[2] for each in found]) >= 0.92
    )
    covered = rate("difference covers", [each.low <= d_prime <= each.high for each in found])
    assert covered >= (0.92 if count >= 30 else 0.75)


@pytest.mark.parametrize(("count", "least"), [(100, (0.78, 0.5, 0.15)), (400, (0.97, 0.97, 0.95))])
def test_an_equal_method_still_passes(rng, count, least):
    found = answers(lambda: paired(rng, Patients(), count, 0.9), 30_000 // count)
    assert rate("passes", list(map(passes, found))) >= least[0]
    assert rate("unqualified", [passes(each) and each.status == "ok" for each in found]) >= least[1]
    assert rate("passes in area", [passes(in_area(each)) for each in found]) >= least[2]


@pytest.mark.parametrize("count", [30, 100])
def test_differences_between_sets_that_differ_in_strength(rng, count):
    first, second = Patients(spread=0.8), Patients(2.5, spread=0.5)
    found = answers(
        lambda: dp.compare(*(evaluated(HOTELLING, p.images(rng, count)) for p in (first, second)))
    )
    d_prime, area = np.subtract(second.truth(), first.truth())
    assert rate("difference covers", [each.low <= d_prime <= each.high for each in found]) >= 0.92
    assert (
        rate("area covers", [each.in_area[1] <= area <= each.in_area[2] for each in found]) >= 0.92
    )


@pytest.mark.parametrize(("channels", "count"), [(CHANNELS, 30), (dp.channels.gabor(SIDE), 200)])
def test_the_area_of_pure_noise_is_not_above_chance(rng, channels, count):
    observer, make = dp.Hotelling(channels), lambda: noise(rng, count)
    found = answers(lambda: evaluated(observer, {"absent": make(), "present": make()}), 300)
    assert rate("above chance", [each.area_interval[0] > 0.5 for each in found]) <= 0.05


@pytest.mark.parametrize(
    ("spread", "sizes"), [(0, (30, 30)), (0, (400, 30)), (0.5, (100, 100)), (0.8, (400, 400))]
)
def test_forty_channels(rng, spread, sizes):
    observer, patients = dp.Hotelling(dp.channels.gabor(SIDE)), Patients(spread=spread)
    spectrum = dp.RadialNoise(lambda f: (0.02 + f) * np.exp(-14 * f**2), SIDE, parent=SIDE)
    exact = [
        dp.predict(each, signal=DISK, noise=spectrum, region_mean="ignored")
        for each in (observer, HOTELLING)
    ]
    found = answers(lambda: evaluated(observer, patients.images(rng, *sizes)), 300)
    assert_covered(found, *patients.truth(exact[0] / exact[1]))
    assert spread or rate("flagged", [not each.normal for each in found]) < 0.1


@pytest.mark.parametrize("inserted", [False, True])
@pytest.mark.parametrize(("spread", "count"), [(0.5, 30), (0.8, 30), (0.8, 100)])
def test_a_fixed_template(rng, spread, count, inserted):
    patients = Patients(spread=spread)
    make = patients.inserted if inserted else patients.images
    found = answers(lambda: evaluated(dp.NPW(), make(rng, count)))
    assert_covered(found, *patients.truth(NPW_SHARE), bias=0.1)


@pytest.mark.parametrize("count", [50, 200])
@pytest.mark.parametrize("patients", [Patients(spread=0.5), ERASING], ids=["spread", "erased"])
def test_correlated_slices(rng, patients, count):
    def scan():
        thin = noise(rng, count + 1)
        return (2 * thin[1:] + thin[:-1]) / 5**0.5

    found = answers(
        lambda: evaluated(HOTELLING, patients.images(rng, count, plain=(scan(), scan())))
    )
    assert_covered(found, *patients.truth())


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_regions_that_have_the_strength_of_their_patient(rng, correlation):
    patients, labels = Patients(spread=0.5), np.repeat(range(30), 4)

    def backgrounds():
        plain = correlation**0.5 * noise(rng, 30)[labels] + (1 - correlation) ** 0.5 * noise(
            rng, 120
        )
        return plain * patients.strengths(rng, 30)[labels, None, None]

    def measure():
        images = {"absent": backgrounds(), "present": backgrounds() + 2.2 * UNIT, "signal": UNIT}
        return evaluated(HOTELLING, images | {"groups": {"absent": labels, "present": 30 + labels}})

    assert_covered(answers(measure), *patients.truth())


def test_backgrounds_that_both_classes_share(rng):
    patients = Patients(spread=0.5, contrasts=0.2)

    def measure():
        absent = patients.backgrounds(rng, 100)
        return evaluated(
            HOTELLING, {"absent": absent, "present": absent + patients.lesions(rng, 100)}
        )

    assert_covered(answers(measure), *patients.truth())


@pytest.mark.parametrize(
    ("patients", "inserted"),
    [(Patients(spread=0.5), False), (Patients(spread=0.5), True), (ERASING, False)],
    ids=["spread", "inserted", "erased"],
)
def test_further_absent_places(rng, patients, inserted):
    """The nine places of an image have its strength."""

    def measure():
        absent, present = (
            [strengths * noise(rng, 30) for _ in range(9)]
            for strengths in patients.strengths(rng, 60).reshape(2, 30, 1, 1)
        )
        present[0] += patients.lesions(rng, 30)
        own, *spare = map(Cases.from_arrays, absent, [None] * 9 if inserted else present)
        cases = Cases(own.absent, own.present, spare=spare)
        task = Task(cases, plain_target(cases, 2.2 * UNIT), region_mean="ignored")
        return evaluate_task(HOTELLING, task, 0.95, 0)

    found = answers(measure, 400)
    assert np.median([each.places for each in found]) == 9
    assert_covered(found, *patients.truth())


@pytest.mark.parametrize("inserted", [False, True])
@pytest.mark.parametrize("count", [30, 100])
def test_behind_a_window_that_clips(rng, count, inserted):
    patients, window = Patients(spread=0.8), dp.Window(0, 4, "linear_exact")
    bank, many = CHANNELS - CHANNELS.mean(axis=(1, 2), keepdims=True), patients.images(rng, 100_000)
    y, x = (dp.correlate(window.apply(many[side]), bank) for side in ("absent", "present"))
    difference = x.mean(axis=0) - y.mean(axis=0)
    weights = np.linalg.solve((np.cov(x.T) + np.cov(y.T)) / 2, difference)
    make = patients.inserted if inserted else patients.images
    found = answers(lambda: evaluated(HOTELLING, make(rng, count) | {"display": window}))
    area = dp.roc.area(present=x @ weights, absent=y @ weights)
    assert_covered(found, np.sqrt(weights @ difference), area, bias=0.1)


@pytest.mark.parametrize(
    "patients", [Patients(4, spread=0.5), Patients(5, erased=0.2)], ids=["spread", "erased"]
)
def test_a_search(rng, patients):
    spot = dp.signals.gaussian(13, 4.71)
    spot /= np.linalg.norm(spot - spot.mean())

    def measure(count=40):
        absent, present = (
            patients.backgrounds(rng, count, rng.standard_normal((count, 40, 40), np.float32))
            for _ in range(2)
        )
        places = rng.integers(8, 32, (count, 2))
        for image, (y, x), size in zip(
            present, places, patients.amplitudes(rng, count), strict=True
        ):
            image[y - 6 : y + 7, x - 6 : x + 7] += size * spot
        keys = {"signal": spot, "locations": places, "threads": 1}
        return dp.search(dp.NPW(), absent=absent, present=present, **keys)

    area, found = measure(20_000).area, answers(measure)
    assert rate("area covers", [each.low <= area <= each.high for each in found]) >= 0.92


def dose_series(rng, count, gain=1.0, **keys):
    sd = keys.pop("sd", 1)
    return {
        dose: evaluated(
            HOTELLING, Patients(sd=sd / (gain * dose) ** 0.5, **keys).images(rng, count)
        )
        for dose in (0.25, 0.5, 1)
    }


@pytest.mark.parametrize("count", [30, 100])
def test_a_method_that_erases_lesions_saves_no_dose(rng, count):
    found = answers(
        lambda: dp.dose_reduction(
            dose_series(rng, count), dose_series(rng, count, sd=0.3, erased=0.2)
        ),
        200,
    )
    assert rate("claims a saving", [each.low > 0 for each in found]) < 0.04


@pytest.mark.parametrize(("spread", "power"), [(0, 0.8), (0.5, 0.25)])
def test_a_true_dose_saving_is_still_found(rng, spread, power):
    found = answers(
        lambda: dp.dose_reduction(*(dose_series(rng, 100, gain, spread=spread) for gain in (1, 2))),
        200,
        unanswered=0.03,  # of six sets
    )
    assert rate("covers", [each.low <= 0.5 <= each.high for each in found]) >= 0.92
    assert rate("claims a saving", [each.low > 0 for each in found]) >= power


STEEP = dp.PowerLawNoise(3, SIDE)


def steep(rng, count):
    return STEEP.sample(count, seed=int(rng.integers(2**40))) / np.sqrt(STEEP.region_variance(SIDE))


@pytest.mark.parametrize("diameter", [4.2, 7.8])
@pytest.mark.parametrize("make", [noise, steep])
def test_a_lesion_of_another_size_is_not_withheld(rng, make, diameter):
    lesion = dp.signals.disk(SIDE, diameter, amplitude=0.4)

    def measure():
        images = {"absent": make(rng, 100), "present": make(rng, 100) + lesion}
        return evaluated(HOTELLING, images | {"signal": DISK})

    assert len(answers(measure, 300)) > 294


@pytest.mark.parametrize("observer", [HOTELLING, dp.NPW()], ids=["hotelling", "npw"])
@pytest.mark.parametrize(("make", "least"), [(noise, 0.95), (steep, 0.8)])
def test_an_edge_that_has_moved_is_withheld(rng, observer, make, least):
    before, after = (4.0 * (np.arange(SIDE) >= column) for column in (12, 11))
    statuses = [
        evaluated(
            observer,
            {"absent": make(rng, 100) + before, "present": make(rng, 100) + after, "signal": DISK},
        ).status
        for _ in range(200)
    ]
    assert rate("withheld", [status == "unlike the signal" for status in statuses]) >= least
