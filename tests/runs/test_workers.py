"""How threads are shared among a study's pieces, and what an executor's workers check."""

import pickle
import threading
from concurrent import futures

import numpy as np
import pytest

import dprime as dp
from dprime import _core
from dprime._support.machine import thread_count
from dprime.errors import InputError
from dprime.runs.workers import run_pieces
from dprime.storage import writing
from support import SMALL_FORCED_CHOICE, assert_same_tables, lesion_files


@pytest.mark.parametrize(("threads", "at_once", "each"), [(2, 2, 1), (33, 3, 11)])
def test_further_threads_go_to_the_kernels_and_not_to_more_pieces(threads, at_once, each):
    together = threading.Barrier(at_once, timeout=60)

    class Study:
        pieces_at_once, calls_function = 3, False

        def pieces(self):
            return range(12)

        def run_piece(self, piece):
            together.wait()
            return threading.get_ident(), thread_count()

    workers, shares = zip(
        *run_pieces(Study(), threads, None, None, lambda *_: None, {}), strict=True
    )
    assert (len(set(workers)), set(shares)) == (at_once, {each})


class Elsewhere(futures.ThreadPoolExecutor):
    """Its workers get copies of their tasks, and find things as `prepare` leaves them."""

    def __init__(self, prepare):
        super().__init__(2)
        self._pending = [prepare]

    def submit(self, *task):
        if self._pending:
            self._pending.pop()()
        return super().submit(*pickle.loads(pickle.dumps(task)))


@pytest.fixture
def spec(tmp_path, rng):
    sets = [lesion_files(tmp_path, rng, name=name) | {"name": name} for name in "abc"]
    targets = [{"center": [15.5, 15.5], "diameter": 6, "contrast": 12}]
    return {"kind": "detectability", "seed": 1, "sets": sets, "targets": targets}


def test_a_worker_with_another_copy_of_an_input_names_it(spec):
    path = spec["sets"][1]["present"]
    with (
        Elsewhere(lambda: np.save(path, 0.9 * np.load(path))) as pool,
        pytest.raises(InputError, match=r"worker's copy of the input sets\.1\.present: .* differs"),
    ):
        dp.run(spec, executor=pool)


def test_a_worker_with_another_release_is_refused(spec, monkeypatch):
    with (
        Elsewhere(lambda: monkeypatch.setattr(_core, "VERSION", "9.9")) as pool,
        pytest.raises(InputError, match=r"a worker has dprime 9\.9"),
    ):
        dp.run(spec, executor=pool)


def test_a_worker_checks_each_input_once_in_each_run(spec, monkeypatch):
    alone, checked, checksum = dp.run(spec), [], writing.checksum
    monkeypatch.setattr(writing, "checksum", lambda files: checked.append(1) or checksum(files))
    for _ in range(2):
        with Elsewhere(checked.clear) as pool:
            assert_same_tables(dp.run(spec, executor=pool), alone)
        assert len(checked) == 6


@pytest.mark.usefixtures("undrawn")
def test_a_reader_can_answer_while_workers_analyse_the_trials(tmp_path):
    (sitting := dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path)).answer(0, 1)
    with Elsewhere(lambda: sitting.answer(1, 1)) as pool:
        assert len(dp.run(SMALL_FORCED_CHOICE, out=tmp_path, executor=pool).tables["trials"]) == 1
