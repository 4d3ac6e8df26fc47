import errno
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import distributed
import numpy as np
import pytest

import dprime as dp
from dprime.errors import FileFormatError, FolderInUseError, StorageError
from dprime.runs.runner import execute
from dprime.studies.contrast_detail.study import ContrastDetail
from support import DPRIME, SMALL_CONTRAST_DETAIL, assert_same_tables, command

LONGER = {"fields": 8000, "noise.shape": 128, "noise.betas": [2, 3], "signal.diameters": [8, 16]}
SMALL_DISPLAY = {
    "kind": "display-window",
    "seed": 1,
    "simulation": {"present": 1500, "absent": 1400},
    "windows": {"levels": [110, 170]},
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def small():
    return dp.run(SMALL_CONTRAST_DETAIL)


@pytest.fixture
def folder(small, tmp_path_factory):
    """A copy of a saved result."""
    original = tmp_path_factory.getbasetemp() / "small"
    if not original.exists():
        small.save(original)
    return shutil.copytree(original, tmp_path_factory.mktemp("copy") / "out")


@pytest.mark.parametrize("spec", [SMALL_CONTRAST_DETAIL, SMALL_DISPLAY, "two-minutes"])
def test_the_tables_do_not_depend_on_threads_or_processes(spec):
    alone = dp.run(spec, seed=3, threads=1)
    assert_same_tables(alone, dp.run(spec, seed=3, threads=5))
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same_tables(alone, dp.run(spec, seed=3, executor=pool))


@pytest.mark.long
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_tables(tmp_path):
    spec = dp.load_spec("burgess-judy-2007", LONGER)
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        victims = [next(iter(client.run(os.getpid).values()))]

        def kill_one(done, total):
            if done == total // 3:
                os.kill(victims.pop(), signal.SIGKILL)

        result = execute(spec, {}, executor=client, progress=kill_one)
        assert_same_tables(result, dp.run(spec))
        assert result.record["instruction_set"] is None
        assert not victims
        done = command(
            "run",
            "two-minutes",
            "--seed",
            1,
            "--out",
            tmp_path,
            "--scheduler",
            cluster.scheduler_address,
        )
    assert done.returncode == 0, done.stderr
    assert_same_tables(dp.load(tmp_path), dp.run("two-minutes", seed=1))


@pytest.mark.long
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_goes_on_with_its_drawn_seed(tmp_path, monkeypatch, how):
    spec, out = tmp_path / "spec.toml", tmp_path / "out"
    spec.write_text(
        'kind = "contrast-detail"\n' + "".join(f"{k} = {v}\n" for k, v in LONGER.items())
    )
    with subprocess.Popen(
        [*DPRIME, "run", spec, "--out", out, "--threads", "1"], stderr=subprocess.PIPE, text=True
    ) as process:
        while len(list(out.glob(".unfinished/*/*.npz"))) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(how)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    finished = sorted(out.glob(".unfinished/*/*.npz"))
    finished[0].write_bytes(b"spoilt")

    ran, run_piece = [], ContrastDetail.run_piece
    monkeypatch.setattr(
        ContrastDetail, "run_piece", lambda self, piece: ran.append(piece) or run_piece(self, piece)
    )
    resumed = dp.run(spec, out=out)
    assert (
        len(ran)
        == len(ContrastDetail(dp.load_spec(spec, {"seed": 1})).pieces()) - len(finished) + 1
    )
    assert not (out / ".unfinished").exists()
    assert_same_tables(resumed, dp.run(spec, seed=resumed.seed))


def test_a_folder_opens_whole_and_runs_again_from_its_record(small, folder, tmp_path):
    loaded = dp.load(folder)
    assert_same_tables(loaded, small)
    assert np.array_equal(loaded.arrays["fields"], small.arrays["fields"])
    assert (loaded.spec["channels"]["width_radii"], loaded.spec["channels"]["count"]) == (
        [0.8],
        [6],
    )
    assert_same_tables(dp.run(folder / "run.json"), small)
    loaded.save(tmp_path)
    assert contents(tmp_path) == contents(folder)
    assert "http" not in (folder / "report.html").read_text().split("<img")[0]


def test_an_unseeded_study_repeats_itself_in_its_own_folder_alone(tmp_path):
    spec = SMALL_CONTRAST_DETAIL | {"seed": None}
    assert dp.run(spec, out=tmp_path).seed == dp.run(spec, out=tmp_path).seed != dp.run(spec).seed


def test_a_rerun_says_what_has_changed(folder):
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | {"generator": 0}))
    with pytest.warns(UserWarning, match="generator 0"):
        assert "gave other noise" in dp.run(folder).summary[-1]


def test_other_results_and_other_files_are_not_overwritten_unasked(small, folder, tmp_path):
    before = contents(folder)
    with pytest.raises(FolderInUseError, match="other results"):
        dp.run(SMALL_CONTRAST_DETAIL, seed=6, out=folder)
    assert contents(folder) == before
    assert not (folder / ".unfinished").exists()
    (folder / "notes.txt").write_text("mine")
    dp.run("two-minutes").save(folder, overwrite=True)
    assert set(contents(folder)) == {"notes.txt", "run.json", *dp.load(folder).record["files"]}
    (tmp_path / "slopes.csv").write_text("mine")
    with pytest.raises(FolderInUseError, match=r"slopes\.csv"):
        small.save(tmp_path)


@pytest.mark.parametrize("room", [0, 2, 9])
def test_a_full_disk_spoils_no_earlier_result(folder, monkeypatch, room):
    before, writes = contents(folder), threading.Semaphore(room)

    def fsync(descriptor):
        if not writes.acquire(blocking=False):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(StorageError, match="No space left"):
        execute(SMALL_CONTRAST_DETAIL, {"seed": 6}, out=folder, overwrite=True)
    assert contents(folder) == before
    assert not list(folder.rglob(".writing*"))


def test_a_newer_or_tampered_folder_is_refused(folder):
    record = json.loads((folder / "run.json").read_text())
    for change, message in [({"format": 4}, "newer than"), ({"files": ["../x"]}, "not a file of")]:
        (folder / "run.json").write_text(json.dumps(record | change))
        with pytest.raises(FileFormatError, match=message):
            dp.load(folder)
    (folder / "run.json").write_text(json.dumps(record))
    np.savez(folder / "arrays.npz", fields=np.array([print]))
    with pytest.raises(FileFormatError, match=r"arrays\.npz"):
        dp.load(folder)
