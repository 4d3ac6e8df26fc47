"""Each image has its own lesion position, and each file's header is parsed once."""

import collections

import numpy as np
import pandas as pd
import pydicom
import pytest

import dprime as dp
from dicom_files import write_slice

DISK = dp.signals.disk(15, 5, amplitude=9)


@pytest.fixture
def scans(rng):
    """Absent images, present ones, and the place of the lesion in each."""
    absent, present = rng.normal(200, 20, (2, 40, 48, 48))
    centers = rng.integers(8, 40, (40, 2))
    for image, center in zip(present, centers, strict=True):
        image += dp.signals.disk(48, 5, amplitude=9, center=center)
    return np.rint(absent), np.rint(present), centers


def expected(absent, present, centers, absent_centers=None):
    places = centers if absent_centers is None else absent_centers
    return dp.evaluate(
        dp.NPW(),
        absent=dp.regions(absent, center=places, size=15),
        present=dp.regions(present, center=centers, size=15),
        signal=DISK,
    ).d_prime


def run(positions, out=None, **images):
    target = {"positions": positions, "diameter": 5, "contrast": 9, "region": 15}
    spec = {"kind": "detectability", "sets": [images], "targets": [target]}
    return dp.run(spec | {"observers": [{"kind": "npw"}]}, out=out).tables["detectability"].iloc[0]


def table_of(centers, **columns):
    return pd.DataFrame(columns | {"row": centers[:, 0], "column": centers[:, 1]})


def test_slices_of_a_stack_in_any_row_order(scans, tmp_path):
    absent, present, centers = scans
    table = table_of(centers, slice=range(40)).sample(frac=1, random_state=1)
    found = run(table, tmp_path, absent=absent, present=present)
    assert found["d_prime"] == pytest.approx(expected(*scans))
    assert found["low"] < np.linalg.norm(DISK) / 20 < found["high"]
    assert (tmp_path / "targets.png").exists()


def test_dicom_files_by_name_as_a_spreadsheet_saves_them(scans, tmp_path, monkeypatch):
    absent, present, centers = scans
    for z in range(40):
        write_slice(tmp_path / f"absent/a{z}.dcm", absent[z], z)
        write_slice(tmp_path / f"present/p{39 - z}.dcm", present[z], z)
    table = table_of(centers + 0.0, File=[f"present\\P{39 - z}.dcm" for z in range(40)])
    text = "Lesions\n" + table.to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "lesions.csv").write_text(text, "utf-8-sig", newline="\r\n")

    parsed, read_partial = collections.Counter(), pydicom.filereader.read_partial

    def counted(stream, *arguments, **options):
        parsed[stream.name] += 1
        return read_partial(stream, *arguments, **options)

    monkeypatch.setattr(pydicom.filereader, "read_partial", counted)
    found = run(tmp_path / "lesions.csv", absent=tmp_path / "absent", present=tmp_path / "present")
    assert found["d_prime"] == pytest.approx(expected(*scans), rel=1e-5)
    assert list(parsed.values()) == [1] * 80


def test_one_slice_of_each_volume_and_absent_places_of_their_own(scans, tmp_path, rng):
    absent, present, centers = scans
    slices, places = rng.integers(0, 3, 40), rng.integers(8, 40, (40, 2))
    (tmp_path / "present").mkdir()
    for case, (image, index) in enumerate(zip(present, slices, strict=True)):
        volume = np.zeros((3, 48, 48))
        volume[index] = image
        np.save(tmp_path / f"present/{case}.npy", volume)
    np.save(tmp_path / "absent.npy", absent)
    lesions = table_of(centers, file=[f"{case}.npy" for case in range(40)], slice=slices)
    table = pd.concat([lesions, table_of(places, file="absent.npy", slice=range(40))])
    found = run(table, absent=tmp_path / "absent.npy", present=tmp_path / "present")
    assert found["d_prime"] == pytest.approx(expected(*scans, places))


def test_slices_alone_name_the_lesions_and_leave_every_absent_image_in(scans, tmp_path):
    absent, present, centers = scans
    found = run(table_of(centers[:10], slice=range(10)), absent=absent, present=present[:10])
    assert (found["absent"], found["present"]) == (40, 10)
    for part in range(4):
        np.save(tmp_path / f"{part}.npy", present[10 * part : 10 * part + 10])
    with pytest.raises(ValueError, match="several files of slices"):
        run(table_of(centers, slice=np.arange(40) % 10), absent=absent, present=tmp_path)


def test_the_sites_of_a_window_study(scans):
    absent, present, centers = scans
    sites = {"absent": absent, "present": present, "signal": {"diameter": 5, "contrast": 9}}
    sites |= {"positions": table_of(centers, slice=range(40)), "size": 15}
    spec = {"kind": "display-window", "images": sites, "windows": {"levels": [200], "width": 400}}
    found = dp.run(spec).tables["images"]["unwindowed_snr_a"].item()
    assert found == pytest.approx(expected(*scans), rel=0.02)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(slice=t["slice"] + 1), "row 39: .* slice from 0 to 39"),
        (lambda t: t.assign(slice=t["slice"] / 2), "row 1: slice is '0.5'"),
        (lambda t: t.assign(file="lesion.npy"), "row 0: file is 'lesion.npy'; none of"),
        (lambda t: t.assign(row=t["row"].mask(t.index == 5)), "row 5: row is ''"),
        (lambda t: t.assign(file=["a.npy", *[None] * 39]), "row 1: file is ''"),
        (lambda t: t.assign(row=47), "outside the 48 x 48"),
        (lambda t: t.drop(columns="slice"), "its file, slice or both"),
        (lambda t: t.rename(columns={"column": "x"}), "named 'column'"),
    ],
)
def test_a_bad_table_names_its_row(scans, spoil, message):
    absent, present, centers = scans
    with pytest.raises(ValueError, match=message):
        run(spoil(table_of(centers, slice=range(40))), absent=absent, present=present)
