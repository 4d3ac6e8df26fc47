"""Every study that takes the user's images checks them."""

import numpy as np
import pytest

import dprime as dp
from dicom_files import write_slice
from dprime.errors import PremiseError
from support import correlated

CENTER = [20.5, 43.5]
LESION = dp.signals.disk(64, 6, amplitude=7, center=CENTER)
TRUE = np.linalg.norm(LESION) / 20
TARGET = {"name": "lesion", "center": CENTER, "diameter": 6, "contrast": 7}


def scan(rng, name="scan", lesion=LESION, count=100, **keys):
    noise = rng.normal(0, 20, (2, count, 64, 64))
    return {"name": name, "absent": noise[0], "present": noise[1] + lesion} | keys


def run(*sets, out=None, target=TARGET, **keys):
    spec = {"kind": "detectability", "seed": 1, "sets": sets, "targets": [target], "margin": 0.3}
    return dp.run(spec | keys, out=out)


def verdict(result):
    return result.tables["verdicts"].loc[0, ["verdict", "status"]].tolist()


def test_a_set_without_the_lesion_is_inferior_however_high_it_lies(rng):
    result = run(scan(rng, "a"), scan(rng, "b", lesion=1.5))
    assert verdict(result) == ["inferior", "ok"]
    assert "ignore each region's mean" in result.record["premises"][0]


def test_a_misplaced_target_passes_nothing_and_the_report_says_where_to_look(rng, tmp_path):
    sets = scan(rng, "a", count=400), scan(rng, "b", lesion=0, count=400)
    result = run(*sets, target=TARGET | {"center": CENTER[::-1]}, out=tmp_path)
    assert verdict(result) == ["inconclusive", "seen in neither set"]
    assert any(f"row {r}, column {c}" in result.summary[1] for r in (20, 21) for c in (43, 44))
    assert "Premises checked" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "targets.png").exists()


@pytest.mark.parametrize("contrast", [7, None])
def test_an_inverted_lesion_has_no_verdict(rng, contrast):
    result = run(
        scan(rng, "a"), scan(rng, "b", -2 * LESION), target=TARGET | {"contrast": contrast}
    )
    assert verdict(result) == ["withheld", "inverted"]


def test_a_target_without_a_contrast_is_taken_as_bright(rng):
    keys = {"target": TARGET | {"contrast": None}, "observers": [{"kind": "npw"}, {}]}
    images = scan(rng, count=40)
    unknown, known = run(images, **keys), run(images, **keys | {"target": TARGET})
    np.testing.assert_allclose(
        *(each.tables["detectability"]["d_prime"] for each in (unknown, known))
    )
    dark = run(scan(rng, "a", -LESION), scan(rng, "b", -2 * LESION), **keys)
    assert set(dark.tables["detectability"]["status"]) == {"dark target"}
    assert dark.tables["verdicts"]["verdict"].tolist() == ["withheld", "superior"]
    assert "Give its contrast" in dark.summary[0]


def test_inserted_signals_need_linear_methods(rng):
    absent = rng.normal(0, 20, (50, 64, 64))
    sets = {"name": "a", "absent": absent}, {"name": "b", "absent": 0.1 * absent}
    assert verdict(run(*sets)) == ["withheld", "inserted"]
    assert verdict(run(*sets, linear=True)) == ["superior", "ok"]


def test_one_file_serves_both_classes_only_with_different_slices(rng, tmp_path):
    images = scan(rng, count=20)
    np.save(file := tmp_path / "scan.npy", np.concatenate([images["absent"], images["present"]]))
    both = {"absent": file, "present": file, "skip_absent": list(range(20, 40))}
    with pytest.raises(PremiseError, match=r"\(its image 1\) is both present and absent"):
        run(both | {"skip_present": [0]})
    found = run(both | {"skip_present": list(range(20))}), run(images)
    assert len({each.tables["detectability"]["d_prime"].item() for each in found}) == 1


def test_declared_padding_is_refused_in_every_study(rng, tmp_path):
    for z, image in enumerate(rng.normal(1024, 20, (12, 64, 64))):
        image[:6, 40:] = 1000 - 200 * (z == 3)  # within the scatter of the SDs
        write_slice(tmp_path / f"{z}.dcm", image, z, PixelPaddingValue=800)
    signal = {"diameter": 6, "contrast": 7}
    for spec in [
        {"kind": "detectability", "sets": [{"absent": tmp_path}], "targets": [TARGET]},
        {
            "kind": "noise-resolution",
            "images": {"path": tmp_path},
            "noise": {"centers": [[31.5, 31.5]]},
        },
        {
            "kind": "contrast-detail",
            "backgrounds": {"path": tmp_path, "centers": [[20, 20], CENTER], "size": 32},
            "signal": {"diameters": [6]},
        },
        {
            "kind": "display-window",
            "images": {"absent": tmp_path, "signal": signal},
            "windows": {"levels": [0], "width": 99},
        },
    ]:
        with pytest.raises(PremiseError, match="holds padding in image 3"):
            dp.run(spec)


def test_every_dose_is_also_compared_with_the_references_highest(rng):
    sets = [scan(rng, "a", dose=dose, count=20) for dose in (100, 50, 25)]
    tests = [scan(rng, "b", dose=dose, count=20) for dose in (40, 25)]
    table = run(*sets, *tests).tables["verdicts"]
    assert table[["dose", "reference"]].to_numpy().tolist() == [
        [40, "a at dose 100"],
        [25, "a at dose 25"],
        [25, "a at dose 100"],
    ]


def test_a_margin_in_area(rng):
    result = run(scan(rng, "a"), scan(rng, "b"), margin=0, margin_area=0.1)
    row, areas = result.tables["comparisons"].iloc[0], result.tables["detectability"]["area"]
    assert (row["measure"], row["difference"]) == ("area", pytest.approx(areas[1] - areas[0]))
    assert result.summary[0].startswith("b is non-inferior to a, with a margin of 0.1 in area")


@pytest.mark.parametrize("kind", ["display-window", "rating"])
def test_window_studies_ignore_the_level_and_need_no_contrast(rng, kind):
    def d_a(offset, **signal):
        images = scan(np.random.default_rng(1), lesion=LESION + offset, count=200)
        sites = {side: images[side] for side in ("absent", "present")}
        sites |= {"center": CENTER, "size": 32, "signal": {"diameter": 6} | signal}
        spec = {"kind": kind, "images": sites, "windows": {"levels": [0], "width": 400}}
        tables = dp.run(spec | ({"simulated": [{}]} if kind == "rating" else {})).tables
        return tables["model" if kind == "rating" else "detectability"]["d_a"].item()

    assert d_a(9) == pytest.approx(d_a(0, contrast=7), abs=0.02)
    assert d_a(9) == pytest.approx(TRUE, abs=0.3)


def test_a_window_study_without_a_signal_gives_lower_bounds(rng):
    images = scan(rng, count=60)
    sites = {"absent": images["absent"], "present": images["present"], "center": CENTER, "size": 12}
    result = dp.run(
        {"kind": "display-window", "images": sites, "windows": {"levels": [0], "width": 200}}
    )
    row = result.tables["detectability"].iloc[0]
    assert (row["status"], row["d_a_high"]) == ("lower bound", np.inf)
    assert "lower bounds" in " ".join(result.summary)


def places_study(rng, shading=0.0, rho=0.0, d_prime=1.0):
    """25 places of 12 x 12, each with a pattern of its own in both classes."""
    absent, present = (correlated(rng, 30, (60, 60), rho) for _ in range(2))
    pattern, disk = rng.normal(0, shading, (60, 60)), dp.signals.disk(60, 4)
    region = dp.signals.disk(12, 4)
    contrast = 1 / np.linalg.norm(region - region.mean())
    images = {"absent": absent + pattern, "present": present + pattern + d_prime * contrast * disk}
    images["absent_places"] = [[5.5 + 12 * i, 5.5 + 12 * j] for i in range(5) for j in range(5)]
    target = {"center": [29.5, 29.5], "diameter": 4, "contrast": contrast, "region": 12}
    return images, {"target": target, "observers": [{"kind": "npw"}, {"count": 3}]}


def test_further_absent_places_narrow_the_interval(rng):
    images, keys = places_study(rng, d_prime=2)
    area = {"absent_places": [], "absent_area": {"center": [29.5, 29.5], "radius": 30}}
    many, filled, one = (
        run(images | own, **keys).tables["detectability"].iloc[0]
        for own in ({}, area, {"absent_places": []})
    )
    assert [each["absent_places"] for each in (many, filled, one)] == [25, 9, 1]
    # The present class keeps its half of the mean difference, and of the variance.
    before, after = 2 / 30 + 4 / (2 * 58), (1 + 1 / 25) * (1 / 30 + 4 / (2 * 4 * 29))
    widths = [each["high"] - each["low"] for each in (many, one)]
    assert widths[0] / widths[1] == pytest.approx(np.sqrt(after / before), abs=0.03)
    assert many["images_for_precision"] < 1.1 * after / before * one["images_for_precision"]


def test_places_with_other_noise_are_not_used(rng):
    images, keys = places_study(rng)
    images["absent"][:, :24] *= 3
    result = run(images, **keys)
    assert result.tables["detectability"]["absent_places"].tolist() == [15, 15]
    assert "at least 15 had" in result.record["premises"][-1]


@pytest.mark.long
@pytest.mark.parametrize(("shading", "rho"), [(0, 0), (0.1, 0), (1, 0), (0.1, 0.4)])
def test_the_intervals_hold_with_further_places(rng, shading, rho):
    def tables(d_prime):
        for _ in range(500):
            images, keys = places_study(rng, shading, rho, d_prime)
            yield run(images, **keys).tables["detectability"]

    assert (np.mean([table["low"] > 0 for table in tables(0)], axis=0) <= 0.05).all()
    assert np.mean([(t["low"][0] <= 1.5 <= t["high"][0]) for t in tables(1.5)]) >= 0.92


def test_doses_that_name_the_same_files_are_refused(rng, tmp_path):
    images = scan(rng, count=10)
    paths = {side: tmp_path / f"{side}.npy" for side in ("absent", "present")}
    for side, path in paths.items():
        np.save(path, images[side])
    with pytest.raises(PremiseError, match="both use"):
        run(*({"name": "a", "dose": dose} | paths for dose in (50, 100)))


def test_another_matrix_needs_the_spacings(rng):
    larger = {side: rng.normal(size=(20, 128, 128)) for side in ("absent", "present")}
    with pytest.raises(PremiseError, match="spacing_mm"):
        run(scan(rng, "a", count=20), {"name": "b"} | larger)


def test_a_truth_that_is_no_disk_is_its_own_template(rng):
    bar = np.zeros((64, 64))
    bar[30:33, 22:42] = 7
    spec = {"kind": "detectability", "sets": [scan(rng, lesion=bar, count=400)]}
    spec |= {"truth": {"file": bar, "region": 32}, "observers": [{"kind": "npw"}]}
    row, region = dp.run(spec).tables["detectability"].iloc[0], bar[16:48, 16:48]
    assert row["low"] < np.linalg.norm(region - region.mean()) / 20 < row["high"]


def test_no_one_rates_images_whose_classes_are_swapped(rng):
    images = scan(rng)
    sites = {"absent": images["present"], "present": images["absent"], "center": CENTER}
    sites |= {"size": 32, "signal": {"diameter": 6, "contrast": 7}}
    windows = {"levels": [0], "width": 400}
    with pytest.raises(PremiseError, match="not swapped"):
        dp.run({"kind": "rating", "images": sites, "windows": windows, "simulated": [{}]})


def test_shared_backgrounds_serve_every_observer_of_a_study(rng):
    absent = rng.normal(0, 20, (40, 64, 64))
    images, observers = {"absent": absent, "present": absent + LESION}, [{"kind": "npw"}, {}]
    together = run(images, observers=observers).tables["detectability"]["d_prime"]
    apart = [run(images, observers=[each]).tables["detectability"] for each in observers]
    assert together.tolist() == [table["d_prime"].item() for table in apart]
