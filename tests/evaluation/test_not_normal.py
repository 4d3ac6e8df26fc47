"""The estimator, the area and the verdicts on images that are not normal, in single runs."""

import numpy as np
import pytest
from scipy import ndimage, stats

import dprime as dp
from dprime.cases.dependence import Dependence
from dprime.evaluation.jackknife import jackknife
from dprime.evaluation.moments import Moments
from patients import CHANNELS, DISK, HOTELLING, UNIT, Patients, noise
from support import correlated, reference_area

pytestmark = pytest.mark.statistics


def sample_d_prime(absent, present, dfs):
    residuals = [values - values.mean(axis=0) for values in (absent, present)]
    covariance = sum(r.T @ r / df for r, df in zip(residuals, dfs, strict=True)) / 2
    difference = present.mean(axis=0) - absent.mean(axis=0)
    return np.sqrt(difference @ np.linalg.solve(covariance, difference))


@pytest.mark.parametrize("inserted", [False, True])
def test_the_jackknife_is_that_of_leaving_each_image_out(rng, inserted):
    absent = rng.standard_t(4, (12, 3))
    present = absent + 1 if inserted else 2 * rng.standard_t(4, (9, 3)) + 1
    found = jackknife(Moments.of((absent, present), Dependence.none(2 - inserted)), signed=False)
    for side, influence in enumerate(found.influence):
        classes, count = [absent, present], len(influence)
        without = np.array(
            [
                sample_d_prime(
                    *(
                        np.delete(values, image, axis=0) if inserted or own == side else values
                        for own, values in enumerate(classes)
                    ),
                    [len(absent) - 1, len(present) - 1],
                )
                for image in range(count)
            ]
        )
        expected = (without.mean() - without) * np.sqrt((count - 1) / count)
        np.testing.assert_allclose(influence, expected, atol=1e-12)


def test_the_area_is_the_mean_of_the_fitted_and_the_cross_validated_one(rng):
    images = Patients(spread=0.3).images(rng, 40)
    bank = CHANNELS - CHANNELS.mean(axis=(1, 2), keepdims=True)
    y, x = (np.einsum("nyx,tyx->nt", images[side], bank) for side in ("absent", "present"))

    def scores(kept):
        means = y[kept].mean(axis=0), x[kept].mean(axis=0)
        covariance = (np.cov(x[kept].T) + np.cov(y[kept].T)) / 2
        return (np.array([x, y]) - sum(means) / 2) @ np.linalg.solve(
            covariance, np.diff(means, axis=0)[0]
        )

    folds = np.arange(40) // 2
    held_out = np.hstack([scores(folds != fold)[:, folds == fold] for fold in range(20)])
    both = scores(slice(None)), held_out
    areas = [reference_area(*each) for each in both]
    variance = np.mean([dp.roc.delong(present=x, absent=y).se ** 2 for x, y in both])
    found = dp.evaluate(HOTELLING, **images)
    assert (found.area, found.empirical_area) == pytest.approx((np.mean(areas), areas[1]))

    def quantile(area, probability):
        trials = (area * (1 - area) + 1 / 40) / (variance + 1 / 40**2)
        return stats.beta.ppf(probability, area * trials + 0.5, (1 - area) * trials + 0.5)

    expected = quantile(found.area, 0.025), quantile(areas[0], 0.975)
    assert found.area_interval == pytest.approx(expected)


def test_an_inserted_signal_is_not_compared_with_its_own_background(rng):
    absent = rng.normal(size=(12, 1, 1))
    found = dp.evaluate(dp.NPW(), absent=absent, signal=[[0.01]])
    others = (absent.ravel()[:, None] + 0.01 > absent.ravel())[~np.eye(12, dtype=bool)]
    assert found.area == pytest.approx(others.mean())


def test_d_prime_does_not_follow_the_sizes_of_the_classes(rng):
    patients = Patients(3.33, contrasts=0.5)
    for sizes in ((4000, 1000), (1000, 4000)):
        found = dp.evaluate(HOTELLING, **patients.images(rng, *sizes))
        assert (found.d_prime, found.area) == pytest.approx(patients.truth(), rel=0.06)
        assert found.status == "not normal"


def erasing(rng, count):
    plain = noise(rng, count), noise(rng, count)
    return (
        patients.images(rng, count, plain=plain)
        for patients in (Patients(), Patients(sd=0.3, erased=0.2))
    )


def test_a_method_that_erases_lesions_has_the_higher_d_prime_and_does_not_pass(rng):
    a, b = (dp.evaluate(HOTELLING, **images) for images in erasing(rng, 1000))
    found = dp.compare(a, b, paired=True, margin=0.3)
    assert found.low > 0 > found.in_area[2]
    assert (found.verdict, found.status) == ("inconclusive", "not normal")
    assert dp.images_for_verdict(dp.compare(a, b, paired=True, margin=0.1)) is None
    assert dp.compare(a, b, paired=True, margin_area=0.01).verdict == "inferior"


def study(*sets, **keys):
    named = [
        {"name": name, "absent": images["absent"], "present": images["present"]}
        for name, images in zip("ab", sets, strict=False)
    ]
    target = {"center": [11.5, 11.5], "diameter": 6, "contrast": 2.2 * UNIT.max(), "region": 24}
    return dp.run({"kind": "detectability", "sets": named, "targets": [target]} | keys, seed=1)


def test_the_headline_leads_with_the_area_where_responses_are_not_normal(rng):
    result = study(*erasing(rng, 400), paired=True, margin=0.3)
    assert "the responses are not normal" in result.summary[0]
    assert "The ROC area differs by -0.0" in result.summary[0]
    alone = study(Patients(spread=0.8).images(rng, 100)).summary[0]
    assert alone.startswith("With the Hotelling observer, the ROC area is 0.9")
    assert "d' is approximate" in alone


@pytest.mark.parametrize(("count", "status"), [(20, "assumes normal"), (500, "ok")])
def test_a_pass_that_rests_on_normality_says_so(rng, count, status):
    first = Patients().images(rng, count)
    second = {side: first[side] + 0.05 * noise(rng, count) for side in ("absent", "present")}
    result = study(first, second, paired=True, margin=0.3)
    assert result.tables["verdicts"].loc[0, ["verdict", "status"]].tolist() == [
        "non-inferior",
        status,
    ]
    qualified = "assumes normal responses" in result.summary[0] and "18.4% of" in result.summary[0]
    assert qualified == (status != "ok")


@pytest.mark.parametrize("center", [None, (24, 24)])
@pytest.mark.parametrize("contrast", [10, 40])
def test_a_small_lesion_in_water_keeps_its_d_prime_after_a_box_filter(data, contrast, center):
    water = dp.read_images(data / "water", shape=(256, 256), dtype="<i2")
    centers = [(127.5 + 48 * i, 127.5 + 48 * j) for i in (-1, 0, 1) for j in (-1, 0, 1)]
    regions = np.concatenate([dp.regions(water, center=at, size=48) for at in centers])
    disk = dp.signals.disk(48, 3, amplitude=contrast, center=center)
    absent, present = (
        ndimage.uniform_filter(part, (1, 7, 7))
        for part in (regions[::2] + 0.0, regions[1::2] + disk)
    )
    observer = dp.Hotelling(dp.channels.laguerre_gauss(48, 3, 5, center=center))
    found = dp.evaluate(observer, absent=absent, present=present, signal=disk)
    assert found.status in ("ok", "not normal")
    assert found.detected


@pytest.mark.parametrize("size", [32, 128])
@pytest.mark.parametrize("hotelling", [True, False])
def test_mammograms_have_a_d_prime(data, size, hotelling):
    patches = dp.regions(
        np.load(data / "mammograms/patches.npz")["patches"], center=(63.5, 63.5), size=size
    )
    disk, channels = dp.signals.disk(size, 8, amplitude=10), dp.channels.laguerre_gauss(size, 8, 5)
    observer = dp.Hotelling(channels) if hotelling else dp.NPW(dp.EyeFilter())
    inserted = dp.evaluate(observer, absent=patches, signal=disk, region_mean="ignored")
    halves = dp.evaluate(observer, absent=patches[::2], present=patches[1::2] + disk, signal=disk)
    assert inserted.status == halves.status == "not normal"
    assert 1 < halves.low < inserted.d_prime < halves.high < 3


def test_a_long_thin_signal_is_not_unlike_itself(rng):
    line = np.zeros((48, 48))
    line[24, 4:44] = 1
    absent, present = rng.normal(size=(2, 100, 48, 48))
    assert dp.evaluate(dp.NPW(), absent=absent, present=present + line, signal=line).status == "ok"


@pytest.mark.parametrize("grouped", [False, True])
def test_correlated_slices_are_compared_with_their_neighbours_alone(rng, monkeypatch, grouped):
    """The work is counted, and not timed."""
    from dprime.cases import links

    pairs, within = [], links._links_within

    def counted(reach, order, *rest):
        pairs[-1] += reach * len(order)
        return within(reach, order, *rest)

    monkeypatch.setattr(links, "_links_within", counted)
    for count in (1000, 4000):
        pairs.append(0)
        scan, groups = correlated(rng, count, DISK.shape, 0.6), None
        if grouped:  # repeats of a background, which lie far apart in the stack
            groups = np.arange(count) % (count // 4)
            scan = rng.normal(size=scan.shape) + rng.normal(size=scan.shape)[groups]
        found = dp.evaluate(HOTELLING, absent=scan, signal=DISK, groups=groups)
        assert found.correlation == pytest.approx(0.5 if grouped else 0.6, abs=0.03)
    assert max(pairs[0] / 1000, pairs[1] / 4000) <= 20
