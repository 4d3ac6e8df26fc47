"""A run loses nothing of the user's."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import dprime as dp
from dprime.errors import FolderInUseError
from dprime.runs.checkpoints import Checkpoints
from dprime.runs.runner import execute
from support import SMALL_FORCED_CHOICE, command

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture
def ratings(tmp_path, rng):
    reader, case = np.indices((2, 30)).reshape(2, -1)
    columns = {"reader": reader, "case": case, "truth": case % 2, "rating": rng.normal(case % 2)}
    pd.DataFrame(columns).to_csv(tmp_path / "ratings.csv", index=False)
    return tmp_path / "ratings.csv"


def analyse(ratings, out, overwrite=False, **keys):
    return execute({"kind": "roc", "ratings": ratings} | keys, {}, out=out, overwrite=overwrite)


def test_overwrite_does_not_replace_the_ratings_with_a_result(ratings, tmp_path):
    before = ratings.rename(tmp_path / "readers.csv").read_bytes()
    done = command("roc", "readers.csv", "--out", ".", "--overwrite", cwd=tmp_path)
    assert (done.returncode, "is an input" in done.stderr) == (1, True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_an_input_that_an_earlier_result_lists_is_neither_replaced_nor_removed(ratings, tmp_path):
    analyse(ratings, out := tmp_path / "out")
    shutil.copy(ratings, out / "points.csv")
    (tmp_path / "link.csv").symlink_to(out / "points.csv")
    with pytest.raises(FolderInUseError, match="is an input"):
        analyse(tmp_path / "link.csv", out, overwrite=True)

    dp.run("two-minutes", out=(out := tmp_path / "trials"))
    shutil.copy(ratings, out / "trials.csv")
    analyse(out / "trials.csv", out, overwrite=True)
    assert (out / "trials.csv").read_bytes() == ratings.read_bytes()
    assert not (out / "thresholds.csv").exists()


@pytest.mark.parametrize("name", ["points.csv", "report.html", "run.json"])
def test_overwrite_does_not_replace_a_file_that_no_record_lists(ratings, tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(FolderInUseError, match=name):
        analyse(ratings, tmp_path, overwrite=True)
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_an_edited_result_survives_a_plain_rerun(ratings, tmp_path):
    analyse(ratings, tmp_path)
    (tmp_path / "points.csv").unlink()
    analyse(ratings, tmp_path)
    (tmp_path / "readers.csv").write_text("my notes")
    with pytest.raises(FolderInUseError, match=r"readers\.csv has been edited"):
        analyse(ratings, tmp_path)
    assert (tmp_path / "readers.csv").read_text() == "my notes"
    analyse(ratings, tmp_path, overwrite=True)
    assert len(dp.load(tmp_path).tables["readers"]) == 2


def test_an_edit_survives_the_next_analysis_of_an_experiment(tmp_path):
    (sitting := dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path)).answer(0, 1)
    dp.run(SMALL_FORCED_CHOICE, out=tmp_path)
    (tmp_path / "trials.csv").write_text("my notes")
    sitting.answer(1, 1)
    with pytest.raises(FolderInUseError, match="edited"):
        dp.run(SMALL_FORCED_CHOICE, out=tmp_path)


def test_a_record_that_lacks_a_defaulted_key_means_the_same(ratings, tmp_path):
    seed = analyse(ratings, tmp_path).seed
    record = json.loads((tmp_path / "run.json").read_text())
    del record["spec"]["covariance"], record["spec"]["columns"]["case"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert analyse(ratings, tmp_path).seed == seed
    with pytest.raises(FolderInUseError, match="other results"):
        analyse(ratings, tmp_path, covariance="delong")


def test_a_checkpoint_gives_back_its_dataclass_and_builds_nothing_foreign(tmp_path, rng):
    checkpoints, images = Checkpoints(tmp_path, "key"), rng.normal(size=(9, 4, 4))
    found = dp.evaluate(dp.NPW(), absent=images, signal=np.eye(4))
    checkpoints.store(0, [found, np.nan])
    again, number = checkpoints.load(0)
    assert (again.pivot, again.d_prime, np.isnan(number)) == (found.pivot, found.d_prime, True)
    assert np.array_equal(again.influence, found.influence)
    checkpoints.store(1, {"@class": ["builtins", "dict"]})
    assert checkpoints.load(1) is None


def test_saving_a_loaded_result_does_not_make_its_edits_disposable(ratings, tmp_path):
    analyse(ratings, out := tmp_path / "out")
    record = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(record | {"notes": "mine"}))
    analyse(ratings, out)
    assert dp.load(out).record["notes"] == "mine"
    (out / "report.html").write_text("my report")
    dp.load(out).save(tmp_path / "copy")
    with pytest.raises(FolderInUseError, match="edited"):
        analyse(ratings, tmp_path / "copy")


def test_the_analysis_of_other_trials_is_another_study(tmp_path):
    for name in "ab":
        dp.Sitting(SMALL_FORCED_CHOICE | {"seed": 1}, name, tmp_path / name).answer(0, 1)
    first, second = (
        SMALL_FORCED_CHOICE | {"database": tmp_path / n / "trials.sqlite"} for n in "ab"
    )
    dp.run(first, out=tmp_path / "out")
    dp.run(first | {"fit": "regression"}, out=tmp_path / "out")
    with pytest.raises(FolderInUseError, match="other results"):
        dp.run(second, out=tmp_path / "out")
