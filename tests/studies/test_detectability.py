import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

import dprime as dp
from dicom_files import write_slice
from support import ROOT, correlated

LESION = dp.signals.disk(48, 6, amplitude=6, center=(20.5, 26.5))
TARGET = {"name": "lesion", "center": [20.5, 26.5], "diameter": 6, "contrast": 6}


def saved(folder, name, present, absent, **keys):
    stem = folder / f"{len(list(folder.iterdir()))}"
    np.save(f"{stem}-present.npy", present)
    np.save(f"{stem}-absent.npy", absent)
    return {"name": name, "present": f"{stem}-present.npy", "absent": f"{stem}-absent.npy", **keys}


def scan(folder, rng, name="scan", count=60, sd=20, **keys):
    noise = rng.normal(0, sd, (2, count, 48, 48))
    return saved(folder, name, noise[0] + LESION, noise[1], **keys)


def spec(*sets, **keys):
    return {"kind": "detectability", "seed": 1, "sets": list(sets), "targets": [TARGET]} | keys


def test_mita_gives_the_reference_values_and_verdicts(data, tmp_path):
    (tmp_path / "mita").symlink_to(data / "mita")
    (tmp_path / "mita.toml").write_text((ROOT / "examples/mita.toml").read_text())
    result = dp.run(tmp_path / "mita.toml", out=tmp_path / "out")
    seen = dp.run(dp.load_spec(tmp_path / "mita.toml", {"region_mean": "seen"}))
    columns, at_full_dose = ["d_prime", "low", "high"], "dose == 100"
    for found, name, verdict, limits in [
        (result, "mita-hotelling-mean-ignored", "superior", [2.43, 0.47, 3.95]),
        (seen, "mita-hotelling", "non-inferior", [1.83, -0.01, 3.39]),
    ]:
        expected = pd.read_csv(data / f"expected/{name}.csv")
        own = found.tables["detectability"].query(at_full_dose)
        np.testing.assert_allclose(own[columns], expected[columns], atol=1e-3)
        compared = found.tables["comparisons"].query(at_full_dose)
        assert compared["verdict"].tolist() == ["inconclusive", verdict, *["inconclusive"] * 2]
        assert compared.iloc[1][["difference", "low", "high"]].tolist() == pytest.approx(
            limits, abs=0.005
        )
    qualified = result.tables["comparisons"].iloc[1]
    assert qualified["status"] == "assumes normal"
    assert qualified["unseen_erasure"] == pytest.approx(0.37, abs=0.005)
    for low in result.tables["dose_reduction"].query("low > 0")["low"]:
        assert f"is at least {low:.0%}" in " ".join(result.summary)
    assert result.tables["verdicts"]["verdict"][0] == "inconclusive"
    assert "images in each class would decide" in (tmp_path / "out/report.html").read_text()

    found = dp.run(
        dp.load_spec(
            tmp_path / "mita.toml", {"targets": [], "truth.file": "mita/fbp/ground_truth.mhd"}
        )
    )
    targets = found.tables["targets"].head(4)
    np.testing.assert_allclose(
        targets[["row", "column"]], expected[["row", "column"]].head(4), atol=0.15
    )
    assert targets["nominal_contrast"].tolist() == [14, 7, 5, 3]


def test_a_denoiser_that_erases_the_lesion_is_inferior(tmp_path, rng):
    noise = rng.normal(0, 20, (2, 80, 48, 48))
    denoised = gaussian_filter(np.array([noise[0] + 0.1 * LESION, noise[1]]), (0, 0, 1, 1))
    assert denoised.std() < noise.std() / 3
    result = dp.run(
        spec(
            saved(tmp_path, "fbp", noise[0] + LESION, noise[1]),
            saved(tmp_path, "net", *denoised),
            margin=0.3,
        )
    )
    assert result.tables["verdicts"]["verdict"].tolist() == ["inferior"]
    assert result.summary[0].startswith("net is inferior to fbp")
    assert any("keeps less than half its contrast" in sentence for sentence in result.summary)
    contrast = result.tables["targets"]
    assert ((contrast["low"] < [6, 0.6]) & (contrast["high"] > [6, 0.6])).all()


def test_sets_are_unpaired_unless_the_spec_pairs_them(tmp_path, rng):
    first = scan(tmp_path, rng, "a")
    second = saved(
        tmp_path,
        "b",
        *(np.load(first[side]) + rng.normal(0, 2, (60, 48, 48)) for side in ("present", "absent")),
    )
    verdicts = [
        dp.run(spec(first, second, margin=0.3, **keys)).tables["verdicts"]["verdict"][0]
        for keys in ({}, {"paired": True})
    ]
    assert verdicts == ["inconclusive", "non-inferior"]


def test_a_dose_series_gives_its_known_reduction(tmp_path, rng):
    sets = [
        scan(tmp_path, rng, name, 300, 15 / np.sqrt(gain * dose), dose=dose)
        for name, gain in (("fbp", 1), ("net", 2))
        for dose in (0.25, 0.5, 1)
    ]
    row = dp.run(spec(*sets)).tables["dose_reduction"].iloc[0]
    assert 0.3 < row["low"] < 0.5 < row["high"] < 0.65
    assert row["status"] == "ok"


def test_every_observer_of_a_spec(tmp_path, rng):
    np.save(tmp_path / "own.npy", dp.channels.laguerre_gauss(32, 6, 5))
    template = dp.regions(LESION, center=(20.5, 26.5), size=32)[0]
    observers = [
        {"name": "default"},
        {"name": "own", "file": tmp_path / "own.npy"},
        {"name": "dog", "channels": "difference-of-gaussians", "preset": "sparse"},
        {"name": "gabor", "channels": "gabor", "preset": "lcd-ct"},
        {"name": "bands", "channels": "square-bands"},
        {"kind": "npw"},
        {"kind": "npwe"},
        {"kind": "cross-correlator"},
        {"name": "noisy", "kind": "npw", "induced_noise": 3},
        {"function": lambda images: (images * template).sum(axis=(1, 2))},
    ]
    study = spec(scan(tmp_path, rng, count=400), observers=observers, region_mean="seen")
    result = dp.run(study, out=tmp_path / "out")
    found = result.tables["detectability"].set_index("observer")["d_prime"]
    assert found["npw"] == pytest.approx(np.linalg.norm(LESION) / 20, abs=0.2)
    assert found[["function", "cross-correlator", "noisy"]].tolist() == pytest.approx(
        found["npw"] * np.array([1, 1, 0.5])
    )
    assert found["own"] == pytest.approx(found["default"])
    assert found.drop("noisy").between(0.6 * found["npw"], 1.05 * found["npw"]).all()
    with pytest.raises(FileExistsError):  # the function may have changed
        dp.run(study, out=tmp_path / "out")
    with pytest.raises(ValueError, match="never runs code"):
        dp.run(tmp_path / "out/run.json")


def test_inserted_signals_give_a_contrast_detail_diagram(tmp_path):
    np.save(tmp_path / "backgrounds.npy", dp.PowerLawNoise(3, 64).sample(2000, seed=1))
    target = {
        "center_mm": [3.15, 3.15],
        "diameter_mm": [0.8, 1.6, 3.2],
        "contrast": 1,
        "profile": "nodule",
        "region": 64,
    }
    images = {"absent": tmp_path / "backgrounds.npy", "spacing_mm": 0.1}
    result = dp.run(
        spec(images, targets=[target], observers=[{"preset": "burgess-judy"}]), out=tmp_path / "out"
    )
    table = result.tables["detectability"]
    assert dp.contrast_detail.slope(table["diameter"], table["threshold"]) == pytest.approx(
        0.5, abs=0.05
    )
    assert (tmp_path / "out/contrast-detail.png").exists()


def test_a_dicom_scan_with_overlapping_slices_and_a_stray_one_leaks_no_identity(tmp_path, rng):
    for side, added in (("present", LESION), ("absent", 0)):
        for z, image in enumerate(1024 + 20 * correlated(rng, 40, (48, 48), 0.4) + added):
            write_slice(
                tmp_path / side / f"Secret^Name.{z}", image + 60 * (side == "absent" and z == 7), z
            )
    (tmp_path / "study.toml").write_text(
        'kind = "detectability"\n'
        'sets = [{present = "present", absent = "absent", skip_absent = [0]}]\n'
        "targets = [{center = [20.5, 26.5], diameter_mm = 3}]"
    )
    result = dp.run(tmp_path / "study.toml", out=tmp_path / "out")
    row = result.tables["detectability"].iloc[0]
    assert (row["diameter"], row["absent"]) == (6, 39)
    assert row["effective_present"] == pytest.approx(40 * 0.6 / 1.4, rel=0.25)
    assert result.tables["outliers"][["class", "slice"]].to_numpy().tolist() == [["absent", 7]]
    for path in (tmp_path / "out").iterdir():
        assert b"secret" not in path.read_bytes().lower()


def test_only_the_regions_stay_in_memory(tmp_path, rng):
    for side in ("present", "absent"):
        rng.integers(0, 100, (100, 512, 512), np.int16).tofile(tmp_path / side)
    images = {
        "present": tmp_path / "present",
        "absent": tmp_path / "absent",
        "raw_shape": [512, 512],
        "raw_dtype": "int16",
    }
    loaded = dp.load_spec(spec(images))
    tracemalloc.start()
    dp.run(loaded)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * 2 * (tmp_path / "present").stat().st_size


def test_a_mask_gives_the_targets_and_groups_are_counted(tmp_path, rng):
    np.save(tmp_path / "mask.npy", LESION > 0)
    noise = np.repeat(rng.normal(0, 20, (2, 30, 48, 48)), 2, axis=1)
    images = saved(tmp_path, "twice", noise[0] + LESION, noise[1], group_size=2)
    tables = dp.run(
        spec(images, targets=[], truth={"file": tmp_path / "mask.npy", "mask": True})
    ).tables
    assert tables["targets"].loc[0, ["row", "column", "diameter"]].tolist() == pytest.approx(
        [20.5, 26.5, 6.4], abs=0.05
    )
    assert tables["detectability"]["effective_absent"][0] == pytest.approx(30)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"center": [3, 20]}, "target 'lesion': a region .* outside"),
        ({"diameter": None, "diameter_mm": 3}, "target 'lesion': .*give spacing_mm"),
        ({"diameter_mm": 3}, "either diameter or diameter_mm"),
    ],
)
def test_a_bad_target_is_named(tmp_path, rng, target, message):
    with pytest.raises(ValueError, match=message):
        dp.run(spec(scan(tmp_path, rng, count=9), targets=[TARGET | target]))
