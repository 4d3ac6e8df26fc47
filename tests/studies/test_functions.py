"""Functions that are judged on lesion-free scans."""

import itertools
import json
import os
import pty
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

import dprime as dp
from dprime.errors import InputError, PremiseError, SpecError
from support import MeanDifference, assert_same_tables, correlated

LESION = {"diameter": 6, "contrast": 8, "seed": 1}
#: Sixteen regions fill a scan of 128 pixels.
GRID = {"center": [47.5, 47.5], "area": {"center": [63.5, 63.5], "radius": 100}}
WATER_PLACES = list(itertools.product([79.5, 111.5, 143.5, 175.5], repeat=2))
LIMITS = ["low", "high"]


def identity(scan):
    return scan


def white(rng, count=10, side=128):
    return rng.normal(0, 15, (count, side, side))


def judged(function, scans, **keys):
    return dp.judge(function, absent=scans, **(LESION | GRID | keys))


def last(result, table, columns):
    return result.tables[table][columns].iloc[-1]


def exact_d_prime(signal):
    """In white noise of unit SD, for channels without their means."""
    channels = dp.channels.laguerre_gauss(32, 6, 5).reshape(5, -1).T
    channels -= channels.mean(axis=0)
    return np.linalg.norm(channels @ np.linalg.lstsq(channels, signal.ravel())[0])


class Counted:
    def __init__(self, function, fails_at=None):
        self.function, self.calls, self.fails_at = function, 0, fails_at

    def __call__(self, *given):
        self.calls += 1
        if self.calls == self.fails_at:
            raise KeyboardInterrupt
        return self.function(*given)


def erasing(scans, share, sharpened=1):
    """It knows the scans, and so can erase a share of the regions' lesions, or enlarge the rest."""
    kept = np.random.default_rng(3).permutation(len(scans) * 16) >= share * len(scans) * 16
    bare, corners = np.float32(scans), np.float32(scans[:, 0, :2])

    def function(scan):
        index = np.abs(corners - scan[0, :2]).sum(axis=1).argmin()
        mask = np.kron(kept.reshape(-1, 4, 4)[index], np.ones((32, 32)))
        return bare[index] + sharpened * mask * (scan - bare[index])

    return function


def water_spec(data, sets, **keys):
    files = {"absent": str(data / "water"), "raw_shape": [256, 256], "raw_dtype": "int16"}
    return {
        "kind": "detectability",
        "seed": 1,
        "every_set": files | {"absent_places": WATER_PLACES[1:]} | keys,
        "sets": sets,
        "targets": [{"center": WATER_PLACES[0], "diameter": 6, "contrast": 6}],
    }


@pytest.mark.long
def test_the_reference_values_on_water(data):
    sets = [
        {"name": "none"},
        {"name": "median 3", "process": ndimage.median_filter, "strength": 3},
        {"name": "median 5", "process": ndimage.median_filter, "strength": 5},
        {"name": "Gaussian", "process": ndimage.gaussian_filter, "strength": 1},
    ]
    tables = dp.run(water_spec(data, sets)).tables
    d_primes = [
        [2.8901, 2.7130, 3.0672],
        [2.2573, 2.1447, 2.3700],
        [2.0974, 1.9833, 2.2116],
        [2.9017, 2.7233, 3.0801],
    ]
    changes = [[-0.6327, -0.7504, -0.5151], [-0.7926, -0.9484, -0.6369], [0.0117, -0.0111, 0.0344]]
    np.testing.assert_allclose(tables["detectability"][["d_prime", *LIMITS]], d_primes, atol=5e-4)
    np.testing.assert_allclose(tables["comparisons"][["difference", *LIMITS]], changes, atol=5e-4)
    kept = tables["targets"]["contrast_kept"]
    np.testing.assert_allclose(kept, [1, 0.7826, 0.6239, 0.7587], atol=5e-4)


@pytest.mark.long
def test_the_reference_effects_of_blur_on_water(data):
    """The median's shares come with no contrast, and move by 0.07 between 6 and 20 HU."""
    sets = [{"name": "none"}, {"name": "median", "process": ndimage.median_filter, "strength": 3}]
    target = {"center": WATER_PLACES[0], "diameter": 3, "contrast": 10}
    (sharp, sharp_filtered), (blurred, blurred_filtered) = (
        dp.run(water_spec(data, sets) | {"targets": [target | {"blur": blur}]}).tables[
            "detectability"
        ]["d_prime"]
        for blur in (0, 0.74)
    )
    assert 1 - blurred / sharp == pytest.approx(0.32, abs=0.005)
    kept = sharp_filtered / sharp, blurred_filtered / blurred
    assert kept == pytest.approx((0.73, 0.83), abs=0.02)


@pytest.mark.long
def test_the_reference_dose_saving_on_water(data):
    sets = [{"name": "median", "process": ndimage.median_filter, "strength": 3}, {"name": "none"}]
    result = dp.run(water_spec(data, sets, scanned_dose=100, dose=[25, 50, 100]))
    saving = last(result, "dose_reduction", ["reduction", *LIMITS])
    assert list(saving) == pytest.approx([0.388, 0.334, 0.435], abs=0.005)


@pytest.mark.long
def test_the_closed_forms_in_white_noise(rng):
    scans = white(rng, 1000).astype(np.float32)
    assert exact_d_prime(dp.signals.disk(32, 6)) == pytest.approx(5.31834, abs=1e-5)
    result = judged(erasing(scans, 0.2), scans, contrast=6, margin=0.3)
    d_prime = 5.31834 * 6 / 15
    expected = [d_prime, 0.8 * d_prime / np.sqrt(1 + 0.08 * d_prime**2)]
    assert list(result.tables["detectability"]["d_prime"]) == pytest.approx(expected, abs=0.04)
    assert last(result, "targets", "contrast_kept") == pytest.approx(0.8)


@pytest.mark.parametrize("sharpened", [1, 3])
def test_erasing_a_fifth_of_the_lesions_does_not_pass(rng, sharpened):
    scans = white(rng, 30)
    result = judged(erasing(scans, 0.2, sharpened), scans, contrast=6, margin=0.2)
    assert last(result, "verdicts", "verdict") in ("inferior", "inconclusive")
    assert last(result, "detectability", "status") == "not normal"
    assert (last(result, "comparisons", "difference") > 0) == (sharpened > 1)


def test_erased_and_inverted_lesions_have_their_statuses(rng):
    scans = white(rng)
    for function in (erasing(scans, 1), np.zeros_like):
        result = judged(function, scans)
        assert list(last(result, "detectability", ["d_prime", "status"])) == [0, "not seen"]
        assert last(result, "verdicts", "verdict") == "inferior"
    result = judged(np.negative, scans)
    assert list(last(result, "verdicts", ["verdict", "status"])) == ["withheld", "inverted"]


def test_the_identity_changes_nothing_and_saves_no_dose(rng):
    result = judged(identity, white(rng), scanned_dose=100, dose=[25, 50, 100], margin=0.3)
    assert list(last(result, "dose_reduction", ["reduction", *LIMITS])) == [0, 0, 0]
    same = result.tables["comparisons"].head(3)
    np.testing.assert_allclose(same[["difference", *LIMITS]], 0, atol=1e-7)
    assert set(same["verdict"]) == {"non-inferior"}


def test_measured_sets_that_are_paired_save_no_dose_either(rng):
    sets = []
    for dose in (25, 50, 100):
        absent, present = rng.normal(0, 150 / dose**0.5, (2, 100, 32, 32))
        images = {"dose": dose, "absent": absent, "present": present + 6 * dp.signals.disk(32, 6)}
        sets += [images | {"name": name} for name in ("FBP", "identity")]
    target = {"center": [15.5, 15.5], "diameter": 6}
    result = dp.run({"kind": "detectability", "paired": True, "sets": sets, "targets": [target]})
    assert list(last(result, "dose_reduction", ["reduction", *LIMITS])) == [0, 0, 0]


def test_a_fixed_pattern_is_no_noise(rng):
    scans = white(rng)
    plain, patterned = (judged(identity, each) for each in (scans, scans + 5 * white(rng, 1)))
    columns = ["d_prime", *LIMITS, "area"]
    expected = list(last(plain, "detectability", columns))
    assert list(last(patterned, "detectability", columns)) == pytest.approx(expected, rel=1e-3)


def test_whole_numbers_keep_a_lesion_of_less_than_one_grey(rng):
    scans, seen = np.rint(rng.normal(0, 1.5, (60, 128, 128))).astype(np.int16), []
    result = judged(lambda scan: seen.append(scan) or scan, scans, contrast=0.4)
    assert all(scan.dtype == np.float32 and (scan == np.rint(scan)).all() for scan in seen)
    assert last(result, "targets", "contrast_kept") == pytest.approx(1, abs=0.03)
    assert last(result, "detectability", "d_prime") == pytest.approx(5.318 * 0.4 / 1.53, rel=0.08)


def test_smoothing_to_less_than_a_grey_gets_no_verdict_unless_it_is_rounded(rng):
    scans = np.rint(white(rng))
    result = judged(lambda scan: ndimage.gaussian_filter(scan, 6), scans)
    assert list(last(result, "verdicts", ["verdict", "status"])) == [
        "withheld",
        "finer than a grey",
    ]
    result = judged(lambda scan: np.rint(ndimage.gaussian_filter(scan, 6)), scans)
    assert last(result, "verdicts", "verdict") == "inferior"


def test_blur_is_a_gaussians_sd(rng):
    result = judged(
        identity, white(rng, 100), diameter=3, contrast=20, blur=0.74, observers=[{"kind": "npw"}]
    )
    blurred = ndimage.gaussian_filter(dp.signals.disk(32, 3), 0.74)
    low, high = last(result, "detectability", LIMITS)
    assert low < 20 * np.linalg.norm(blurred - blurred.mean()) / 15 < high < 1.1 * low


def test_the_function_is_called_as_seldom_as_it_can_be_and_in_the_callers_thread(rng):
    threads = set()

    def smooth(scan, sd):
        threads.add(threading.current_thread())
        return ndimage.gaussian_filter(scan, sd)

    counted = Counted(smooth)
    result = judged(
        counted,
        white(rng),
        strength=[1, 2],
        contrast=[4, 8],
        diameter=[3, 6],
        observers=[{"kind": "npw"}, {}],
    )
    assert counted.calls == 2 * (10 + 4 * (10 + 4))
    assert threads == {threading.current_thread()}
    assert list(result.tables["targets"]["target"][:2]) == ["3 px, contrast 4", "3 px, contrast 8"]
    assert not result.tables["targets"]["one_to_a_call"].any()


def test_lesions_that_interact_get_one_call_each(rng):
    def shrink(scan):
        waves = np.fft.rfft2(scan)
        return np.fft.irfft2(waves * np.maximum(0, 1 - 2500 / np.abs(waves)))

    scans, counted = white(rng, 6), Counted(shrink)
    result = judged(counted, scans)
    assert counted.calls == 6 * 17 + 4
    assert last(result, "targets", "one_to_a_call")
    assert "interact" in " ".join(result.summary)
    lesion, changes = 8 * dp.signals.disk(32, 6), []
    for scan, row, column in itertools.product(scans, range(0, 128, 32), range(0, 128, 32)):
        twin, box = scan.copy(), np.s_[row : row + 32, column : column + 32]
        twin[box] += lesion
        changes.append((shrink(twin) - shrink(scan))[box])
    shape = lesion - lesion.mean()
    kept = np.sum(np.mean(changes, axis=0) * shape) / np.sum(shape**2)
    assert last(result, "targets", "contrast_kept") == pytest.approx(kept, rel=1e-4)


def test_a_function_may_work_in_place_and_reuse_its_buffer(rng):
    scans, buffer = white(rng).astype(np.float32), np.zeros((128, 128), np.float32)
    before = scans.copy()

    def careless(scan):
        buffer[:] = scan
        scan[:] = 0
        return buffer

    assert_same_tables(judged(careless, scans, name="f"), judged(identity, scans, name="f"))
    np.testing.assert_array_equal(scans, before)


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda scan: 1 / 0, "raised ZeroDivisionError: division by zero"),
        (lambda scan: scan[1:], r"returned shape \(127, 128\)"),
        (lambda scan: scan * np.nan, "returned NaN"),
        (lambda scan: None, "returned nothing"),
        (np.fft.fft2, "returned values of type complex"),
    ],
)
def test_a_functions_fault_names_the_scan(rng, tmp_path, function, problem):
    for number, scan in enumerate(scans := white(rng)):
        np.save(tmp_path / f"scan{number}.npy", scan)

    def faulty(scan):
        return function(scan) if scan[0, 0] == np.float32(scans[7, 0, 0]) else scan

    with pytest.raises(InputError, match=rf"^set 'faulty': on scan 7 \(scan7.npy\), .*{problem}"):
        judged(faulty, tmp_path)


@pytest.mark.parametrize("keys", [{}, {"search": True, "center": None}])
def test_a_run_resumes_unless_the_function_has_changed(rng, tmp_path, undrawn, keys):
    scans, keys = white(rng, 12), keys | {"strength": [1, 2], "seed": None}
    whole = Counted(ndimage.gaussian_filter)
    judged(whole, scans, **keys)
    for function, resumes in ((ndimage.gaussian_filter, True), (ndimage.maximum_filter, False)):
        out = tmp_path / function.__name__
        with pytest.raises(KeyboardInterrupt):
            judged(Counted(ndimage.gaussian_filter, whole.calls - 1), scans, out=out, **keys)
        result = judged(counted := Counted(function), scans, out=out, **keys)
        assert (counted.calls < 0.6 * whole.calls) == resumes
        assert_same_tables(result, judged(Counted(function), scans, **keys | {"seed": result.seed}))
        assert not (out / ".unfinished").exists()
    assert_same_tables(dp.load(out), result)
    assert "from Python" in json.loads((out / "run.json").read_text())["spec"]["sets"][1]["process"]


def test_workers_give_the_same_tables(rng):
    spec = {
        "kind": "detectability",
        "seed": 1,
        "every_set": {
            "background": {"shape": 128, "parts": [{"kind": "white", "sd": 1}]},
            "images": 8,
        },
        "sets": [{"name": "a"}, {"name": "b", "process": ndimage.median_filter, "strength": 3}],
        "targets": [{"diameter": 6, "contrast": 0.5}],
    }
    with ThreadPoolExecutor(2) as pool:
        assert_same_tables(dp.run(spec), dp.run(spec, executor=pool))


@pytest.mark.long
def test_progress_shows_on_a_terminal():
    code = (
        "import dprime as dp; scans = dp.noise.white(9, 160, seed=1); "
        "dp.judge(abs, absent=scans, diameter=6, contrast=1)"
    )
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-c", code], stderr=theirs, env=env, check=True)
    assert b"100%" in os.read(ours, 1 << 16)


def test_verdicts_allow_for_the_number_of_strengths(rng):
    scans = white(rng)
    one, three = (judged(ndimage.median_filter, scans, strength=s) for s in (3, [5, 1, 3]))
    widths = [np.ptp(last(result, "comparisons", LIMITS)) for result in (one, three)]
    assert widths[1] / widths[0] == pytest.approx(2.9333 / 2.2622, rel=1e-3)  # Student's, at 9
    assert list(last(three, "best_strength", ["strength", "gain", "as_good"])) == [1, 0, "1, 3"]


@pytest.mark.parametrize(
    "observer",
    [
        {"kind": "npw"},
        {"kind": "npw", "induced_noise": 1},
        lambda regions, signal: dp.correlate(regions, signal),
        MeanDifference(),
    ],
)
def test_any_observer_has_its_closed_form(rng, observer):
    result = judged(
        identity, white(rng, 80), observers=[observer], display={"level": 0, "width": 400}
    )
    exact = 8 * np.linalg.norm(dp.signals.disk(32, 6)) / 15
    exact /= 2**0.5 if isinstance(observer, dict) and "induced_noise" in observer else 1
    assert last(result, "detectability", "d_prime") == pytest.approx(exact, rel=0.09)


def test_a_search_meets_the_lesions_that_the_function_made(rng):
    keys = {"search": True, "center": None, "area": {"center": [31.5, 31.5], "radius": 24}}
    result = judged(ndimage.median_filter, white(rng, 80, 64), contrast=14, strength=[1, 9], **keys)
    original, same, flattened = result.tables["search"]["area"]
    assert original == same > flattened + 0.3
    assert list(result.tables["verdicts"]["verdict"]) == ["inconclusive", "inferior"]
    assert last(result, "targets", "contrast_kept") < 0.5
    marks = result.tables["marks"]
    assert np.hypot(marks["row"] - 31.5, marks["column"] - 31.5).max() <= 25


def test_made_doses_have_independent_noise_of_the_right_variance(rng):
    seen, object_ = [], 100 * dp.signals.disk(128, 120)
    scans = white(rng, 6) + object_
    judged(lambda scan: seen.append(scan - object_) or scan, scans, scanned_dose=8, dose=2)
    bare = np.array([*seen[:4], seen[-2]]).reshape(5, -1)
    np.testing.assert_allclose(np.cov(bare) / 30**2, np.eye(5), atol=0.04)


def test_lower_doses_need_repeats_of_one_object(rng, data):
    edge = 1000 * dp.signals.disk(128, 120)
    sets = {
        "broad structure": np.load(data / "mammograms/patches.npz")["patches"][:20],
        "moves or changes": white(rng) + [np.roll(edge, n % 2, axis=0) for n in range(10)],
        "share their noise": 15 * correlated(rng, 40, (128, 128), 0.4),
    }
    patients = sets["broad structure"]
    levels = rng.normal(0, 100, (20, 1, 1))  # which must not pass for noise
    for cause, scans in [*sets.items(), ("broad structure", patients + levels)]:
        with pytest.raises(PremiseError, match=cause):
            judged(identity, scans, scanned_dose=2, dose=1)


def test_places_without_noise_are_left_out(rng):
    scans = white(rng)
    scans[:, :, 96:] = -1000
    assert last(judged(identity, scans), "detectability", "absent_places") == 12


def test_too_little_is_refused_before_any_call(rng):
    counted = Counted(identity)
    with pytest.raises(InputError, match="4 scans; give at least 5"):
        judged(counted, white(rng, 4))
    with pytest.raises(InputError, match=r"too few for 5 channel.*give 31 scans"):
        judged(counted, white(rng), area=None)
    with pytest.raises(PremiseError, match="count as 2"):
        judged(counted, white(rng), group_size=5)
    assert counted.calls == 0


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"present": np.ones((5, 8, 8))}, "lesion-free"),
        ({"scanned_dose": 50, "dose": 100}, "no higher"),
        ({"scanned_dose": 50}, "needs a dose"),
        ({"map": True}, "neither map"),
        ({"strength": []}, "is empty"),
        ({"strength": [1, 1]}, "are both"),
        ({"strenght": 1}, "unknown key"),
        ({"strength": [1, 2], "reference": "identity"}, "several strengths"),
    ],
)
def test_slips_are_named(rng, keys, problem):
    with pytest.raises(SpecError, match=problem):
        judged(identity, white(rng), **keys)


def test_a_set_of_other_scans_without_a_function_gets_no_verdict(rng):
    sets = [{"name": "a"}, {"name": "f", "process": identity}, {"name": "b", "absent": white(rng)}]
    spec = {
        "kind": "detectability",
        "every_set": {"absent": white(rng), "absent_area": GRID["area"]},
        "sets": sets,
        "targets": [{"diameter": 6, "contrast": 8}],
    }
    assert list(dp.run(spec).tables["verdicts"]["status"]) == ["ok", "inserted"]


@pytest.mark.long
def test_more_scans_take_only_the_memory_of_their_responses(rng, tmp_path):
    peaks = []
    for count in (200, 200, 2000):
        np.save(path := tmp_path / f"{count}.npy", white(rng, count).astype(np.int16))
        tracemalloc.start()
        judged(identity, path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    responses = 1800 * 2 * (2 * 16 * 5 * 8)
    assert peaks[2] - peaks[1] < 2 * responses < 1800 * 128 * 128 * 2 / 5


def test_the_report_draws_the_strengths_and_the_lesion(rng, tmp_path):
    judged(ndimage.gaussian_filter, white(rng), strength=[1, 2], out=tmp_path)
    assert {"by-strength.svg", "before-and-after.svg"} <= {path.name for path in tmp_path.iterdir()}


def test_the_choice_among_a_files_images_is_that_of_the_scans(rng):
    scans = white(rng, 12)
    assert_same_tables(judged(identity, scans, slices="0-7"), judged(identity, scans[:8]))


def test_doses_need_their_own_scans_or_a_scanned_dose(rng):
    with pytest.raises(PremiseError, match="have the same scans"):
        judged(identity, white(rng), dose=[25, 100])


def test_the_best_strengths_gain_lies_within_the_winners_own_interval(rng):
    for _ in range(8):
        tables = judged(ndimage.gaussian_filter, white(rng, 6), strength=[0.3, 1]).tables
        best = tables["best_strength"].iloc[0]
        own = tables["comparisons"].set_index("strength").loc[best["strength"]]
        assert list(best[LIMITS]) == pytest.approx(list(own[LIMITS]), abs=1e-4)
        assert best["low"] <= best["gain"] <= best["high"]
