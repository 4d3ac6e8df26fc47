"""What released versions stored opens whole, and reruns with today's methods.

The files in tests/stored must never be made anew: they stand for what users have. Those of
format-1-kinds and format-2 were written in a folder called /project, without their figures.
tests/experiments/test_resuming.py goes on with their half-finished experiments.
"""

import contextlib
import json
import shutil
import sqlite3
import tomllib

import numpy as np
import pandas as pd
import pytest

import dprime as dp
from dprime.errors import FolderInUseError, SpecError
from dprime.runs.runner import execute
from dprime.storage import tables
from dprime.storage.records import read_record
from support import ROOT, SMALL_FORCED_CHOICE, command

pytestmark = [
    pytest.mark.usefixtures("undrawn"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

STORED = ROOT / "tests/stored"
SPEC_FILES = sorted(
    f"{path.parent.name}/{path.stem}"
    for folder in ("format-1-kinds", "format-2")
    for path in (STORED / folder).glob("*.toml")
)
RECORDS = [name for name in SPEC_FILES if (STORED / name / "run.json").exists()]
#: The key that each of these states, and format 3 lacks.
DROPPED = {
    "format-2/detectability": "learn_templates",
    "format-2/noise-resolution": "corrections",
    "format-2/roc": "pooled",
}
#: A table and a column of each kind that no change of method should move.
UNCHANGED = {
    "contrast-detail": ("thresholds", "diameter"),
    "detectability": ("targets", "target"),
    "display-window": ("detectability", "level"),
    "forced-choice": ("trials", "amplitude"),
    "image-choice": ("trials", "case"),
    "noise-resolution": ("nps", "frequency"),
    "rating": ("trials", "case"),
    "roc": ("readers", "area"),
    "threshold": ("points", "correct"),
}


@pytest.fixture
def stored(tmp_path):
    """Copies the project of a name in SPEC_FILES, and gives the result folder in the copy."""

    def copy(name):
        project = shutil.copytree((STORED / name).parent, (tmp_path / name).parent)
        for record in project.glob("*/run.json"):
            record.write_text(record.read_text().replace("/project", str(project)))
        return tmp_path / name

    return copy


def stored_tables(folder):
    types = json.loads((folder / "run.json").read_text())["tables"]
    return {n: tables.from_csv((folder / f"{n}.csv").read_bytes(), t) for n, t in types.items()}


def rerun(source, folder, dropped):
    """Into its own folder. The user hears of a dropped key, and of nothing else."""
    told = pytest.warns(UserWarning, match="ormat 2") if dropped else contextlib.nullcontext()
    with told:
        result = execute(source, {}, out=folder, overwrite=folder.parent.name != "format-2")
    sentences = [sentence for sentence in result.summary if "was dropped" in sentence]
    assert [sentence.split()[2] for sentence in sentences] == ([dropped] if dropped else [])
    assert (result.record["format"], result.spec["format"]) == (3, 3)
    assert not {"uncorrected", "dropped"} & dp.load(folder).record.keys()
    return result


def test_a_whole_folder_of_format_1_opens_resumes_and_reruns(tmp_path):
    folder = shutil.copytree(STORED / "format-1", tmp_path / "stored")
    result = dp.load(folder)
    assert list(result.tables) == ["slopes", "thresholds", "trials"]
    assert result.tables["trials"]["reader"].unique().tolist() == ["=simulated reader 007"]
    sitting = dp.Sitting(folder / "spec.toml", "=simulated reader 007", folder)
    assert sitting.current()[0] == 70
    assert np.abs(sitting.picture(3) - np.load(folder / "picture-3.npy").astype(int)).max() <= 1
    for again in (dp.run(folder / "run.json"), rerun(folder / "spec.toml", folder, None)):
        np.testing.assert_allclose(
            *(each.tables["thresholds"]["threshold"] for each in (result, again)), rtol=1e-6
        )
    assert sitting.answer(70, 1).recorded


@pytest.mark.parametrize("name", [name for name in RECORDS if name.startswith("format-2")])
def test_a_folder_opens_as_it_was_written(name):
    result, record = dp.load(STORED / name), json.loads((STORED / name / "run.json").read_text())
    assert (result.summary, list(result.tables)) == (record["summary"], list(record["tables"]))
    for table, values in result.tables.items():
        assert tables.to_csv(values) == (STORED / name / f"{table}.csv").read_bytes()


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_reruns_in_its_own_folder(stored, name):
    before = stored_tables(folder := stored(name))
    result = rerun(folder / "run.json", folder, DROPPED.get(name))
    table, column = UNCHANGED[result.record["kind"]]
    if result.record["kind"] == "noise-resolution":  # it was stored with its insert unchecked
        assert result.tables["inserts"]["status"].tolist() == ["too noisy"]
        del before["ttf"]
    assert result.tables.keys() >= before.keys()
    pd.testing.assert_series_equal(result.tables[table][column], before[table][column])


@pytest.mark.parametrize("name", SPEC_FILES)
def test_a_spec_file_reruns_in_its_own_folder(stored, name):
    folder = stored(name)
    result = rerun(folder.with_suffix(".toml"), folder, DROPPED.get(name))
    table, column = UNCHANGED[result.record["kind"]]
    if name in RECORDS:
        before = stored_tables(STORED / name)[table][column]
        pd.testing.assert_series_equal(result.tables[table][column], before)
    else:
        assert len(result.tables["trials"]) == 12


@pytest.mark.parametrize("name", ["contrast-detail", "roc", "power-law", "whole"])
def test_a_method_that_has_not_changed_gives_the_stored_numbers(stored, name):
    before = stored_tables(folder := stored(f"format-2/{name}"))
    after = rerun(folder / "run.json", folder, DROPPED.get(f"format-2/{name}")).tables
    table = {"roc": "modalities", "power-law": "trials"}.get(name, "thresholds")
    if name in ("contrast-detail", "whole"):  # the exact values, and not those from the fields
        before[table] = before[table].filter(regex="^(beta|diameter|observer)$|exact")
    pd.testing.assert_frame_equal(after[table][list(before[table])], before[table], rtol=1e-4)


@pytest.mark.parametrize("kind", ["detectability", "display-window", "noise-resolution"])
def test_a_record_of_format_1_gets_no_setting_that_its_spec_file_lacks(stored, kind):
    folder = stored(f"format-1-kinds/{kind}")
    assert dp.load_spec(folder).meaning() == dp.load_spec(folder.with_suffix(".toml")).meaning()


@pytest.mark.parametrize("kind", ["contrast-detail", "forced-choice"])
def test_a_folder_without_checksums_loses_no_edit(stored, kind):
    folder = stored(f"format-1-kinds/{kind}")
    (folder / "thresholds.csv").write_text("my notes")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(FolderInUseError, match=r"would change, .* --overwrite"):
        dp.run(folder.with_suffix(".toml"), out=folder)
    assert {path: path.read_bytes() for path in before} == before


def test_a_record_that_lists_only_the_default_of_a_dropped_key_says_nothing(stored):
    path = stored("format-2/roc") / "run.json"
    path.write_text(path.read_text().replace('"pooled": true', '"pooled": false'))
    assert dp.load_spec(path).notes == ()


@pytest.mark.parametrize(("name", "key"), DROPPED.items())
def test_a_dropped_key_is_unknown_in_format_3(name, key):
    keys = tomllib.loads((STORED / f"{name}.toml").read_text())
    with pytest.raises(SpecError, match=f"unknown key '{key}'"):
        dp.load_spec(keys | {"format": 3})


def test_a_loaded_spec_is_warned_of_once_and_its_result_still_says_so(stored):
    keys = {"kind": "roc", "ratings": stored("format-2/roc").parent / "ratings.csv"}
    with pytest.warns(UserWarning, match="The key pooled of format 2 was dropped"):
        spec = dp.load_spec(keys | {"pooled": False})
    assert dp.run(spec).summary == [*dp.run(keys).summary, *spec.notes]


def test_checks_false_is_remarked_on_only_in_an_old_spec():
    keys = tomllib.loads((STORED / "format-2/noise-resolution.toml").read_text())
    del keys["corrections"]
    assert dp.load_spec(keys).notes == ()
    with pytest.warns(UserWarning, match="They are now checked"):
        assert dp.load_spec(keys | {"format": 2}).checks is False


def test_the_command_line_tells_of_a_dropped_key(stored):
    folder = stored("format-2/roc")
    done = command("run", folder.with_suffix(".toml"), "--out", folder)
    assert done.returncode == 0, done.stderr
    assert "The key pooled of format 2 was dropped" in done.stdout


@pytest.mark.parametrize(("section", "key"), [("backgrounds", "whole"), ("presentation", "around")])
def test_a_key_that_only_old_experiments_need_is_not_suggested(section, key):
    with pytest.raises(SpecError, match="unknown key") as refusal:
        dp.load_spec(SMALL_FORCED_CHOICE | {section: {f"{key}s": True}})
    assert key not in str(refusal.value).split(";")[1]


@pytest.mark.parametrize("project", ["format-1-kinds", "format-2"])
def test_an_uncorrected_baseline_is_compared_in_all_but_its_d_prime(stored, project):
    folder = stored(f"{project}/noise-resolution")
    assert read_record(folder / "run.json")["uncorrected"] is True
    keys = tomllib.loads((STORED / "format-1-kinds/noise-resolution.toml").read_text())
    changes = {"baseline": folder, "images.path": folder.parent / "phantom.npy"}
    rows = dp.run(dp.load_spec(keys, changes)).tables["differences"].set_index("measure")
    assert "d_prime" not in rows.index
    assert rows["verdict"][["noise_sd", "mean", "contrast"]].tolist() == ["within"] * 3


def test_a_copy_of_an_old_result_keeps_what_its_migration_found(tmp_path):
    dp.load(STORED / "format-2/noise-resolution").save(tmp_path)
    record = dp.load(tmp_path).record
    assert (record["format"], record["uncorrected"], len(record["dropped"])) == (3, True, 2)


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
