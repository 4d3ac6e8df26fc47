"""A run that is stopped while it replaces a result leaves one result or an error."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
from concurrent import futures
from pathlib import Path

import pytest

import dprime as dp
from dprime.errors import FileFormatError, FolderInUseError
from dprime.runs.checkpoints import Checkpoints
from dprime.runs.runner import execute
from dprime.storage import tables, writing
from support import ROOT, SMALL_CONTRAST_DETAIL, assert_same_tables

pytestmark = pytest.mark.usefixtures("undrawn")

OLD = {"kind": "threshold", "seed": 1, "trials": ROOT / "tests/stored/format-2/choices.csv"}
NEW = {"kind": "roc", "seed": 2, "ratings": ROOT / "tests/stored/format-1-kinds/ratings.csv"}
MINE = {"notes.txt", "trials.sqlite", ".writing-thoughts"}


@pytest.fixture
def out(tmp_path):
    dp.run(OLD, out=(out := tmp_path / "out"))
    for name in MINE:
        (out / name).write_text("mine")
    return out


def is_stopped(out, renames, source, changes=None, overwrite=True):
    """Runs, with Ctrl-C after so many renames into the folder."""
    replace, count = Path.replace, itertools.count()

    def interrupted(self, target):
        if target.parent == out and next(count) == renames:
            raise KeyboardInterrupt
        return replace(self, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        try:
            execute(source, changes or {}, out=out, overwrite=overwrite)
        except KeyboardInterrupt:
            return True
    return False


def assert_holds_only(out, result, mine=MINE):
    assert_same_tables(loaded := dp.load(out), result)
    assert loaded.summary == result.summary
    assert {path.name for path in out.iterdir()} == {"run.json", *loaded.record["files"], *mine}


def test_ctrl_c_between_any_two_renames(out, tmp_path):
    old, new = dp.load(out), dp.run(NEW)
    assert is_stopped(out, 0, NEW)
    assert_same_tables(dp.load(out), old)
    for renames in itertools.count(1):
        if not is_stopped(copy := shutil.copytree(out, tmp_path / str(renames)), renames, NEW):
            break
        with pytest.raises(FileFormatError, match="run it again"):
            dp.load(copy)
        execute(NEW, {}, out=copy, overwrite=True)
        assert_holds_only(copy, new)
    assert renames > len(new.tables)


def test_another_study_clears_what_two_stopped_runs_left(out):
    assert is_stopped(out, 5, NEW)
    assert is_stopped(out, 2, NEW | {"confidence": 0.9})
    shutil.rmtree(out / ".unfinished")
    assert_holds_only(out, dp.run(OLD, out=out))


def test_a_stopped_rerun_from_the_folders_own_record_can_be_repeated(out):
    assert is_stopped(out, 2, out / "run.json", {"confidence": 0.8})
    execute(out / "run.json", {"confidence": 0.8}, out=out, overwrite=True)
    assert_holds_only(out, dp.run(OLD | {"confidence": 0.8}))


def test_a_stopped_first_run_with_code_in_its_spec_leaves_nothing_behind(tmp_path):
    spec = SMALL_CONTRAST_DETAIL | {"noise": dp.PowerLawNoise(3, 64), "seed": None}
    assert is_stopped(tmp_path, 2, spec, overwrite=False)
    assert_holds_only(tmp_path, dp.run(spec, out=tmp_path), mine=())


def test_a_users_file_in_the_place_of_one_that_never_arrived_is_kept(out):
    assert is_stopped(out, 1, NEW)
    (out / "readers.csv").write_text("mine")
    with pytest.raises(FolderInUseError, match="not from an earlier run"):
        execute(NEW, {}, out=out, overwrite=True)
    dp.run(OLD, out=out)
    assert (out / "readers.csv").read_text() == "mine"


def test_a_rerun_clears_what_a_killed_run_left(out):
    code = f"""
import os, pathlib, signal
from dprime.report import page
from dprime.runs.runner import execute
replace, page.render = pathlib.Path.replace, lambda *parts: {{"report.html": b""}}
def killed(self, target):
    if target.name == "report.html":
        os.kill(os.getpid(), signal.SIGKILL)
    replace(self, target)
pathlib.Path.replace = killed
execute({NEW | {"ratings": os.fspath(NEW["ratings"])}}, {{}}, out="out", overwrite=True)
"""
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=out.parent).returncode == -signal.SIGKILL
    )
    assert any(path.is_dir() for path in out.glob(".writing-*"))
    with pytest.raises(FileFormatError, match="run it again"):
        dp.load(out)
    assert_holds_only(out, execute(NEW, {}, out=out, overwrite=True))


def test_a_run_waits_for_a_live_writer_and_leaves_its_files(out):
    new = dp.run(NEW)
    with futures.ThreadPoolExecutor(1) as pool:
        with writing.alone_in(out), writing.written_aside(out, {"live": b""}) as aside:
            saving = pool.submit(new.save, out, overwrite=True)
            assert not futures.wait([saving], 0.5).done
            assert (aside / "live").exists()
        saving.result()
    assert_holds_only(out, new)


def test_a_result_that_is_replaced_while_it_loads_is_not_mixed(out, monkeypatch):
    other, from_csv = dp.run(OLD | {"confidence": 0.8}), tables.from_csv
    monkeypatch.setattr(
        tables, "from_csv", lambda *table: other.save(out, overwrite=True) or from_csv(*table)
    )
    with pytest.raises(FileFormatError, match="while it was being read"):
        dp.load(out)


def test_pieces_of_one_seed_do_not_pass_for_those_of_another(tmp_path):
    live, twin, later = (Checkpoints(tmp_path, "key") for _ in range(3))
    assert live.seed(1) == twin.seed(2) == 1
    twin.discard()
    live.store(0, [1.5])
    assert (later.seed(3), later.load(0), live.load(0)) == (3, None, [1.5])
