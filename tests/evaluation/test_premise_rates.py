"""How often images that break a premise mislead, and how often sound ones are turned away."""

import numpy as np
import pytest

import dprime as dp
from dprime.errors import PremiseError
from support import correlated, lumpy, lumpy_power

pytestmark = pytest.mark.long

RUNS, SHAPE = 600, (32, 32)
HOTELLING = dp.Hotelling(dp.channels.laguerre_gauss(32, 15, 5))
SIGNAL = dp.signals.gaussian(32, 8)
WHITE, STEEP = dp.PowerLawNoise(0, 32, dc_factor=1), dp.PowerLawNoise(3, 32, k=0.02)
STEEP_AND_WHITE = dp.RadialNoise(lambda f: 0.02 / np.maximum(f, 1 / 128) ** 3 + 1, 32)
LUMPY = dp.RadialNoise(lambda f: lumpy_power(f) + 0.09, 32)


def white(rng, count):
    return rng.standard_normal((count, *SHAPE), np.float32)


def steep(rng, count):
    return STEEP.sample(count, seed=int(rng.integers(2**40)))


def twice(make):
    return lambda rng: (make(rng), make(rng))


def shared(make, sd):
    def both(rng):
        backgrounds = make(rng)
        noise = [sd * white(rng, len(backgrounds)) for _ in range(2)]
        return backgrounds + noise[0], rng.permutation(backgrounds) + noise[1]

    return both


def flipped(images):
    return np.concatenate([images, images[:, ::-1], images[:, :, ::-1]])


def shifted(images):
    return np.concatenate([images[:, i : i + 32, j : j + 32] for i in (0, 4) for j in (0, 2, 4)])


def scans(rng, pattern):
    return white(rng, 100) + np.repeat(rng.normal(0, 0.1, 5), 20)[:, None, None] * pattern


DEPENDENT = {
    "appended": (twice(lambda rng: np.tile(white(rng, 25), (2, 1, 1))), WHITE),
    "shuffled at 0.36": (
        twice(lambda rng: rng.permutation(correlated(rng, 50, SHAPE, 0.36))),
        WHITE,
    ),
    "shuffled at 0.7": (twice(lambda rng: rng.permutation(correlated(rng, 50, SHAPE, 0.7))), WHITE),
    "flipped": (twice(lambda rng: flipped(white(rng, 25))), WHITE),
    "shifted": (twice(lambda rng: shifted(rng.standard_normal((15, 36, 36)))), WHITE),
    "repeats": (
        twice(lambda rng: np.tile(steep(rng, 20), (5, 1, 1)) + white(rng, 100)),
        STEEP_AND_WHITE,
    ),
    "five scans with offsets": (twice(lambda rng: scans(rng, 1)), WHITE),
    "shared backgrounds": (shared(lambda rng: steep(rng, 50), 1), STEEP_AND_WHITE),
    "shared lumps": (shared(lambda rng: lumpy(rng, 50), 0.3), LUMPY),
}


def evaluations(rng, make, observer, signal, runs=RUNS):
    """None stands for a refusal. Those, and withheld numbers, must be rare for a rate to count."""
    found = []
    for _ in range(runs):
        absent, noise = make(rng)
        try:
            found.append(
                dp.evaluate(observer, absent=absent, present=noise + signal, signal=SIGNAL)
            )
        except PremiseError:
            found.append(None)
    assert np.mean([each is None or np.isnan(each.d_prime) for each in found]) <= 0.02
    return found


def with_d_prime(d_prime, observer, noise):
    return (
        SIGNAL * d_prime / dp.predict(observer, signal=SIGNAL, noise=noise, region_mean="ignored")
    )


@pytest.mark.parametrize("name", DEPENDENT)
def test_dependent_images(rng, name):
    make, noise = DEPENDENT[name]
    null = evaluations(rng, make, HOTELLING, 0)
    found = evaluations(rng, make, HOTELLING, with_d_prime(1.5, HOTELLING, noise))
    assert np.mean([each is not None and each.low > 0 for each in null]) <= 0.05
    assert np.mean([each is not None and each.low <= 1.5 <= each.high for each in found]) >= 0.92


def test_present_images_that_are_the_absent_ones_with_a_signal(rng):
    gabor = dp.Hotelling(dp.channels.gabor(32))
    make, signal = shared(lambda rng: white(rng, 100), 0), with_d_prime(1.02, gabor, WHITE)
    found = evaluations(rng, make, gabor, signal, 400)
    assert np.median([each.d_prime for each in found]) == pytest.approx(1.02, abs=0.02)
    assert np.mean([each.low <= 1.02 <= each.high for each in found]) >= 0.92


@pytest.mark.parametrize(
    "make",
    [
        twice(lambda rng: scans(rng, dp.signals.gaussian(32, 24))),
        lambda rng: (white(rng, 100), 2 * white(rng, 15)),
        lambda rng: (white(rng, 200), 1.3 * white(rng, 5)),
    ],
    ids=["five scans, each with its own shading", "a few noisier images", "five against 200"],
)
def test_other_ways_to_detect_nothing(rng, make):
    found = evaluations(rng, make, HOTELLING, 0)
    assert np.mean([each is not None and each.low > 0 for each in found]) <= 0.05


def test_water_with_a_small_offset(rng, data):
    scans = dp.read_images(data / "water", shape=(256, 256), dtype="<i2")
    water = dp.regions(scans, center=(127.5, 127.5), size=32)
    found = evaluations(rng, lambda rng: np.split(rng.permutation(water), 2), HOTELLING, 0.2)
    assert np.mean([each is not None and each.low > 0 for each in found]) <= 0.05


SOUND = {
    "white, 10": lambda rng: white(rng, 10),
    "white, 60": lambda rng: white(rng, 60),
    "steep": lambda rng: steep(rng, 40),
    "lumpy": lambda rng: lumpy(rng, 40) + 0.01 * white(rng, 40),
    "a strong rod": lambda rng: white(rng, 20) + dp.signals.disk(32, 14, amplitude=100),
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_images_are_seldom_withheld_or_taken_for_dependent(rng, name):
    found = [
        each
        for amplitude in (0, 0.2, 50)
        for each in evaluations(rng, twice(SOUND[name]), HOTELLING, amplitude * SIGNAL, 350)
    ]
    assert np.mean([each is None or np.isnan(each.d_prime) for each in found]) <= 0.01
    assert np.mean([each.inflation for each in found if each]) == pytest.approx(1, abs=0.03)


def series(rng, d_primes):
    template = np.array([[1, -1]]) / np.sqrt(2)
    noise = {dose: rng.standard_normal((2, 200, 1, 2)) for dose in d_primes}
    return {
        dose: dp.evaluate(template, absent=absent, present=present + d_primes[dose] * template)
        for dose, (absent, present) in noise.items()
    }


@pytest.mark.parametrize(
    ("test", "least", "most"),
    [({25: 0.3, 50: 2.6, 100: 2.7}, 0.5, 0.75), ({25: 1.2, 50: 1.45, 100: 1.5}, -np.inf, -np.inf)],
    ids=["no power law", "levelling off"],
)
def test_a_dose_series_that_is_no_power_law(rng, test, least, most):
    """The measured doses place the true reduction from `least` to `most`."""
    reference = {25: 1.0, 50: 1.41, 100: 2.0}
    found = [dp.dose_reduction(series(rng, reference), series(rng, test)) for _ in range(200)]
    assert np.mean([each.low <= least and most <= each.high for each in found]) >= 0.92
    assert np.mean([np.isnan(each.reduction) for each in found]) >= 0.92
    assert "ok" not in {each.status for each in found}


def patients(rng, count, each):
    return np.repeat(0.3 * steep(rng, count), each, axis=0) + white(rng, count * each)


@pytest.mark.parametrize("count", [3, 5])
def test_many_regions_from_few_patients(rng, count):
    groups = {"absent": np.repeat(range(count), 20), "present": np.repeat(range(9, 9 + count), 20)}
    found = [
        dp.evaluate(
            HOTELLING,
            absent=patients(rng, count, 20),
            present=patients(rng, count, 20),
            groups=groups,
        )
        for _ in range(RUNS)
    ]
    assert np.mean([each.low > 0 for each in found]) <= 0.05
    assert np.mean([np.isnan(each.d_prime) for each in found]) <= 0.02


@pytest.mark.parametrize("by", ["patient", "slice"])
def test_a_paired_difference_that_is_more_dependent_than_either_set(rng, by):
    """Two equally good methods, whose contrast varies by patient or whose residue runs on."""
    signal, labels = with_d_prime(2, dp.NPW(), WHITE), np.repeat(range(10), 8)

    def method(absent, present):
        if by == "patient":
            present = present + signal * rng.normal(1, 0.15, 10)[labels, None, None]
            groups = {"absent": labels, "present": labels + 10}
            return dp.evaluate(HOTELLING, absent=absent, present=present, groups=groups)
        absent, present = (of + 0.4 * correlated(rng, 80, SHAPE, 0.8) for of in (absent, present))
        return dp.evaluate(dp.NPW(), absent=absent, present=present + signal, signal=signal)

    raw = ((white(rng, 80), white(rng, 80)) for _ in range(400))
    found = [dp.compare(method(*each), method(*each), paired=True) for each in raw]
    assert np.mean([each.low <= 0 <= each.high for each in found]) >= 0.92


@pytest.mark.parametrize("ends", [(1.2, 2.5), (1.7, 3.2)])
def test_a_dose_series_that_bends_a_little(rng, ends):
    reference, test = {25: 1.0, 50: 1.41, 100: 2.0}, {25: ends[0], 50: 2.0, 100: ends[1]}
    found = [dp.dose_reduction(series(rng, reference), series(rng, test)) for _ in range(300)]
    assert np.mean([each.low <= 0.5 <= each.high for each in found]) >= 0.92
