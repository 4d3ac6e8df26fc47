"""How threads are shared among a study's pieces."""

import threading

import pytest

from dprime._support.machine import thread_count
from dprime.runs.workers import run_pieces


@pytest.mark.parametrize(("threads", "at_once", "each"), [(2, 2, 1), (33, 3, 11)])
def test_further_threads_go_to_the_kernels_and_not_to_more_pieces(threads, at_once, each):
    together = threading.Barrier(at_once, timeout=60)

    class Study:
        pieces_at_once = 3

        def pieces(self):
            return range(12)

        def run_piece(self, piece):
            together.wait()
            return threading.get_ident(), thread_count()

    workers, shares = zip(*run_pieces(Study(), threads, None, None, lambda *_: None), strict=True)
    assert (len(set(workers)), set(shares)) == (at_once, {each})
