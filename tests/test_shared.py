"""The caches that threads share, and what a forked child makes of them."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dprime._support.shared import shared, shared_property
from support import python

FORK_WHILE_BUSY = """
import os, signal, threading, numpy as np, dprime as dp
from dprime._support.shared import shared
parent, busy, forked = os.getpid(), threading.Event(), threading.Event()
def pause():
    if os.getpid() == parent and threading.current_thread().name == "worker":
        busy.set()
        forked.wait()
class Noise(dp.PowerLawNoise):
    def power_at(self, *frequencies):
        pause()
        return super().power_at(*frequencies)
class Key:
    def __hash__(self):
        pause()
        return 0
class Squares:
    @shared()
    def of(self, number):
        pause()
        return number**2
    @shared()
    def seven(self, key):
        return 7
def draw():
    pause()
    return {{"a.svg": b"figure"}}
noise, plain, squares = Noise(3, 16), dp.PowerLawNoise(3, 16), Squares()
result = dp.Result({{}}, {{}}, {{"summary": []}}, draw)
call = lambda: {call}
expected = {expected}
threading.Thread(target=call, name="worker").start()
busy.wait()
if (child := os.fork()) == 0:
    signal.alarm(20)
    os._exit(0 if np.array_equal(call(), expected) else 1)
forked.set()
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("noise.sample(2, seed=1)", "plain.sample(2, seed=1)"),
        ("noise.variance", "plain.variance"),
        ("noise.prewhiten(np.eye(4))", "plain.prewhiten(np.eye(4))"),
        ("squares.of(3)", "9"),
        ("squares.seven(Key())", "7"),
        ("'a.svg' in result._repr_html_()", "True"),
    ],
)
def test_a_child_computes_what_another_thread_had_begun_at_the_fork(call, expected):
    assert python(FORK_WHILE_BUSY.format(call=call, expected=expected)) == "0\n"


class Counter:
    def __init__(self, wait=int):
        self.calls, self.wait = 0, wait

    def count(self):
        self.calls += 1
        self.wait()
        return self.calls

    as_property = shared_property(count)
    as_method = shared()(count)


@pytest.mark.parametrize("read", [lambda own: own.as_property, lambda own: own.as_method()])
def test_each_object_computes_once_and_does_not_wait_for_another(read):
    both_at_work = threading.Barrier(2, timeout=20)
    counters = [Counter(both_at_work.wait), Counter(both_at_work.wait)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, counters * 4)) == [1] * 8


def test_a_property_is_pickled_with_its_object():
    counter = Counter()
    assert counter.as_property == 1
    assert pickle.loads(pickle.dumps(counter)).as_property == 1
