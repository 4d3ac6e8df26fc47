"""What released versions stored opens, reruns and resumes.

The files in tests/stored must never be made anew: they stand for what users have. Those of
format-1-kinds were written in a folder called /project, and their figures are left out.
"""

import contextlib
import json
import shutil
import sqlite3

import numpy as np
import pandas as pd
import pytest

import dprime as dp
from dprime.errors import FolderInUseError
from dprime.specs.kinds import KINDS
from dprime.storage import tables
from support import ROOT, SMALL_FORCED_CHOICE

pytestmark = [
    pytest.mark.usefixtures("undrawn"),
    pytest.mark.filterwarnings("error:The input:UserWarning", "ignore:The earlier result"),
]


@pytest.fixture
def project(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/format-1-kinds", tmp_path / "project")
    for record in folder.glob("*/run.json"):
        record.write_text(record.read_text().replace("/project", str(folder)))
    return folder


def test_a_whole_folder_opens_resumes_and_reruns(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/format-1", tmp_path / "stored")
    result = dp.load(stored)
    assert list(result.tables) == ["slopes", "thresholds", "trials"]
    assert result.tables["trials"]["reader"].unique().tolist() == ["=simulated reader 007"]
    sitting = dp.Sitting(stored / "spec.toml", "=simulated reader 007", stored)
    assert sitting.current()[0] == 70
    assert np.abs(sitting.picture(3) - np.load(stored / "picture-3.npy").astype(int)).max() <= 1
    for again in (dp.run(stored / "run.json"), dp.run(stored / "spec.toml", out=stored)):
        np.testing.assert_allclose(
            *(each.tables["thresholds"]["threshold"] for each in (result, again)), rtol=1e-6
        )
    assert sitting.answer(70, 1).recorded


@pytest.mark.parametrize(
    "kind", [kind for kind in KINDS if kind not in ("threshold", "image-choice")]
)
def test_a_record_reruns_as_it_was_in_its_own_folder(project, kind):
    folder = project / kind
    types = json.loads((folder / "run.json").read_text())["tables"]
    before = {n: tables.from_csv((folder / f"{n}.csv").read_bytes(), t) for n, t in types.items()}
    after = dp.run(folder / "run.json", out=folder).tables
    if kind == "detectability":  # a learnt template keeps its d', but no upper limit or verdict
        kept = ~((before[kind]["observer"] == "npwe") & (before[kind]["target"] == "unknown"))
        np.testing.assert_allclose(after[kind]["d_prime"], before[kind]["d_prime"], rtol=1e-4)
        assert set(after[kind]["status"][~kept]) == {"lower bound"}
        for found in (before, after):
            found[kind] = found[kind][kept]
            found |= {n: found[n].query("observer != 'npwe'") for n in ("verdicts", "comparisons")}
    if kind == "forced-choice":  # the Hotelling threshold from few backgrounds was too low
        mended = ["hotelling", "hotelling_same_stimuli", "efficiency_hotelling"]
        assert (after["thresholds"][mended[0]] > before["thresholds"][mended[0]]).all()
        before["thresholds"] = before["thresholds"].drop(columns=mended)
    if kind == "roc":  # the fits' means have a table of their own
        after["modalities"] = after["consensus"].assign(area=after["modalities"]["area"])
    for name, table in before.items():
        pd.testing.assert_frame_equal(after[name][list(table)], table, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", ["contrast-detail", "roc", "forced-choice"])
def test_its_spec_file_means_the_same_and_no_edit_is_lost(project, kind):
    edited = next((project / kind).glob("*.csv"))
    edited.write_text("my notes")
    with pytest.warns(UserWarning, match="are kept in"):
        dp.run(project / f"{kind}.toml", out=project / kind)
    assert next((project / kind).glob(f"earlier-*/{edited.name}")).read_text() == "my notes"


def test_unstated_keys_come_from_the_database_whatever_their_defaults_become(tmp_path):
    begun = dp.load_spec(SMALL_FORCED_CHOICE, {"presentation.gain": 20, "procedure.start": 4})
    sitting = dp.Sitting(begun, "A", tmp_path)
    picture = sitting.picture(0)
    sitting.answer(0, 1)
    with contextlib.closing(sqlite3.connect(tmp_path / "trials.sqlite")) as link, link:
        link.execute("UPDATE experiment SET record = json_remove(record, '$.spec.signal.nu')")
    for spec in (SMALL_FORCED_CHOICE, dp.load_spec(SMALL_FORCED_CHOICE), {"kind": "forced-choice"}):
        assert np.array_equal(dp.Sitting(spec, "A", tmp_path).picture(0), picture)
    with pytest.raises(FolderInUseError, match="differs in: procedure"):
        dp.Sitting(dp.load_spec(SMALL_FORCED_CHOICE, {"procedure.start": 1.5}), "A", tmp_path)


def test_a_spec_file_takes_the_new_default_where_its_record_does_not(project):
    sources = project / "detectability/run.json", project / "detectability.toml"
    found = [set(dp.run(each).tables["detectability"]["region_mean"]) for each in sources]
    assert found == [{"seen"}, {"ignored"}]


def test_a_phantom_result_is_a_baseline_and_its_spec_file_takes_the_checks(project):
    changes = {"baseline": str(project / "noise-resolution")}
    result = dp.run(dp.load_spec(project / "noise-resolution.toml", changes))
    rows = result.tables["differences"].drop_duplicates("measure").set_index("measure")
    assert result.tables["inserts"]["status"].tolist() == ["too noisy"]
    assert rows["verdict"].tolist() == ["within"] * 4
    assert rows["low"].isna().all()


def test_a_record_with_three_modalities_keeps_its_pooled_error(project):
    record = json.loads((path := project / "roc/run.json").read_text())
    assert not dp.load_spec(path).pooled
    record["summary"].append("Modality 2: the mean area is 0.8000.")
    path.write_text(json.dumps(record))
    assert dp.load_spec(path).pooled
