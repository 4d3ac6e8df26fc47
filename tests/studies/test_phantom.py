"""dprime phantom: from scans to a report, a spec to correct, differences and a monthly test."""

import numpy as np
import pytest
from typer.testing import CliRunner

import dprime as dp
from dicom_files import write_slice
from dprime.cli.commands import app
from dprime.errors import FolderInUseError
from phantom_scans import ct_power, expected, simulated_phantom, true_f50, true_npw
from support import assert_same_tables, command

WITH_RODS = slice(8, 14)
RODS = [(70, 128, 9, 900, WITH_RODS), (128, 185, 9, -400, WITH_RODS), (186, 128, 6, 14, WITH_RODS)]


def write_scan(folder, rng, rods=RODS, series=1, **options):
    images = simulated_phantom(rng, rods, count=14, **options)
    header = {"SeriesNumber": series, "SeriesInstanceUID": f"1.{series}", "PixelSpacing": [0.8] * 2}
    for z, image in enumerate(np.rint(images.pixels + 1100)):
        path = folder / f"Secret{series}.{z}"
        write_slice(path, image, z, RescaleIntercept=-1100, SeriesDescription="Secret", **header)
    return folder


def phantom(*arguments):
    return CliRunner().invoke(app, ["phantom", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.usefixtures("undrawn")
def test_a_scan_gives_its_true_values_and_a_spec_that_can_be_corrected(tmp_path, rng):
    out = tmp_path / "out"
    first = phantom(write_scan(tmp_path / "scan", rng), "--out", out).stdout.splitlines()[0]
    assert first.index("noise SD") < first.index("TTF") < first.index("d'")
    result = dp.load(out)
    noise, inserts, disks = (result.tables[of] for of in ("noise", "inserts", "detectability"))
    assert (noise["scan"][0], noise["noise_sd"][0]) == ("scan", pytest.approx(8, rel=0.02))
    assert inserts["contrast"].tolist() == pytest.approx([900, -400, 14], abs=2)
    assert inserts["f50"].tolist()[:2] == pytest.approx([true_f50(0.6)] * 2, rel=0.03)
    exact = true_npw(ct_power, 8, 0.8, 0.6, 5, 10)
    assert disks.query("diameter_mm == 5")["d_prime"].iloc[0] == pytest.approx(exact, rel=0.03)
    (faint,) = result.tables["low_contrast"].to_dict("records")
    assert faint["low"] > 10 * faint["empty_sd"] > 0

    assert_same_tables(dp.run(out / "spec.toml"), result)
    edited = (out / "spec.toml").read_text().replace('"rod 1"', '"Teflon"')
    (out / "spec.toml").write_text(edited)
    with pytest.raises(FolderInUseError, match="has been edited"):
        phantom(tmp_path / "scan", "--out", out)
    assert (
        CliRunner()
        .invoke(app, ["run", str(out / "spec.toml"), "--out", str(out), "--overwrite"])
        .exit_code
        == 0
    )
    assert dp.load(out).tables["inserts"]["insert"][0] == "Teflon"
    assert (out / "spec.toml").read_text() == edited


@pytest.mark.long
def test_an_export_with_several_series_is_compared_with_its_first(tmp_path, rng):
    write_slice(tmp_path / "export/topogram", np.zeros((64, 64)), 0, SeriesInstanceUID="1.0")
    dose_report = {"SeriesNumber": 501, "SeriesInstanceUID": "1.9", "SamplesPerPixel": 3}
    write_slice(tmp_path / "export/Secret", np.zeros((9, 9)), None, **dose_report)
    write_scan(tmp_path / "export", rng, series=2)
    turned = [(column, 256 - row, *rest) for row, column, *rest in RODS]
    write_scan(tmp_path / "export", rng, turned, series=3, sd=6, blur=0.75)
    done = command("phantom", tmp_path / "export", "--out", tmp_path / "out")
    assert (done.returncode, done.stderr) == (0, "")
    assert "'series 1' is left out, since it shows no round or oval phantom" in done.stdout
    result = dp.load(tmp_path / "out")
    rows = result.tables["differences"].drop_duplicates("measure").set_index("measure")
    assert set(zip(rows["reference"], rows["scan"], strict=True)) == {("series 2", "series 3")}
    for name, truth in (("noise_sd", -2), ("f50", true_f50(0.75) - true_f50(0.6))):
        assert rows["difference"][name] == pytest.approx(truth, rel=0.1)
        assert rows["low"][name] < rows["difference"][name] < rows["high"][name] < 0
    assert not [f for f in (tmp_path / "out").iterdir() if b"Secret" in f.read_bytes()]
    assert_same_tables(dp.run(tmp_path / "out/spec.toml"), result)


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ({}, set()),
        ({"sd": 9.2}, {"noise_sd"}),
        ({"blur": 0.7}, {"f50"}),
        ({"rods": RODS[1:]}, {"contrast"}),
        ({"rods": RODS[:2]}, set()),
    ],
    ids=["same", "noisier", "softer", "a rod is missing", "a faint rod is missing"],
)
@pytest.mark.long
def test_the_monthly_test(tmp_path, rng, change, failing):
    phantom(write_scan(tmp_path / "may", rng), "--out", tmp_path / "baseline")
    options = [write_scan(tmp_path / "june", rng, **change), "--baseline", tmp_path / "baseline"]
    done = phantom(*options, "--out", tmp_path / "out")
    table = dp.load(tmp_path / "out").tables["differences"]
    failed = set(table["measure"][table["verdict"].isin(["outside", "missing"])])
    assert (done.exit_code, failed - {"d_prime"}) == (3 * bool(failing), failing)
    if "sd" in change:
        wider = [f"--set=tolerances.{key}_percent=30" for key in ("noise_sd", "d_prime")]
        assert phantom(*options, *wider, "--out", tmp_path / "wider").exit_code == 0
        with pytest.raises(FolderInUseError):
            phantom(*options, "--out", tmp_path / "baseline", "--overwrite")


def test_slips_are_explained(tmp_path, rng):
    np.save(tmp_path / "air.npy", rng.normal(-1000, 5, (3, 99, 99)))
    for arguments, message in (
        ([], "does not give its pixel size"),
        (["--spacing", 1], "no round or oval phantom in Hounsfield units"),
        (["--spacing", 1, "--baseline", tmp_path], "not a finished result folder"),
        (["--spacing", 1, "--series", 4], "no series '4'"),
    ):
        with pytest.raises(dp.errors.DprimeError, match=message):
            phantom(tmp_path / "air.npy", "--out", tmp_path / "out", *arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(
    ("folder", "name"), [("phantoms/catphan604", "catphan604"), ("mercury", "mercury/nps+ttf")]
)
def test_real_phantoms_have_their_reference_values(data, tmp_path, folder, name):
    phantom(data / folder, "--out", tmp_path)
    tables = dp.load(tmp_path).tables
    inserts, (rods, runs) = tables["inserts"], expected(data, name)
    assert tables["noise"]["noise_sd"][0] == pytest.approx(runs["noise_sd"].iloc[0], rel=0.03)
    for rod in rods.dropna(subset="ttf_contrast").itertuples():
        own = inserts.loc[
            np.hypot(inserts["row"] - rod.row, inserts["column"] - rod.column).idxmin()
        ]
        assert own["contrast"] == pytest.approx(rod.ttf_contrast, rel=0.03)
        assert own["f50"] == pytest.approx(rod.f50_per_mm, rel=0.03, nan_ok=True)
    if name == "catphan604":
        faint = tables["low_contrast"].query("contrast > 9")
        for size, d_prime in ((15, 10.7), (9, 7.9), (7, 5.8)):
            own = faint.loc[(faint["diameter_mm"] - size).abs().idxmin()]
            # The reference took a few of the clean places, which moves a d' by up to a third.
            assert own["d_prime"] == pytest.approx(d_prime, rel=0.3)
        assert faint["empty_most"].max() < 1.5


@pytest.mark.long
@pytest.mark.usefixtures("undrawn")
def test_a_series_that_shows_no_phantom_now_fails_the_monthly_test(tmp_path, rng):
    for month, radii in (("may", (90, 90, 90)), ("june", (90, 90, 2))):
        for series, radius in enumerate(radii):
            write_scan(tmp_path / month, rng, [], series + 1, radius=radius)
    phantom(tmp_path / "may", "--out", tmp_path / "baseline")
    done = phantom(
        tmp_path / "june", "--baseline", tmp_path / "baseline", "--out", tmp_path / "out"
    )
    assert done.exit_code == 3
    assert "in series 3, the noise SD is in the baseline, and could not" in done.stdout
