"""The copies of a command's process, each case in a process of its own."""

import subprocess
import sys

import pytest

START = """
import os
from dprime._support.forks import forked_map
from dprime._support.machine import is_command
os.environ["DPRIME_THREADS"], own = "3", os.getpid()
"""


def printed(code):
    done = subprocess.run([sys.executable, "-c", START + code], capture_output=True, text=True)
    assert not done.stderr
    return done.stdout.strip()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.parametrize(("command", "processes"), [(False, 1), (True, 3)])
def test_only_a_command_shares_its_work(command, processes):
    code = f"""
is_command.set({command})
squares, places = zip(*forked_map(lambda n: (n * n, os.getpid()), range(7)))
print(*squares, len(set(places)), forked_map(abs, []))
"""
    assert printed(code) == f"0 1 4 9 16 25 36 {processes} []"


def test_the_share_of_a_copy_that_dies_is_done_again_and_an_error_is_seen():
    code = """
is_command.set(True)
print(forked_map(lambda n: n if os.getpid() == own else os._exit(9), range(4)))
try:
    forked_map(lambda n: 1 / (n - 1), range(4))
except ZeroDivisionError:
    print("seen")
"""
    assert printed(code) == "[0, 1, 2, 3]\nseen"


def test_a_report_has_the_same_bytes_however_many_draw_it(tmp_path):
    for threads in "12":
        changes = ["--set=simulation.present=60", "--set=simulation.absent=60", "--seed=1"]
        command = ["run", "judy-swensson-1987", *changes, "--threads", threads]
        out = ["--out", tmp_path / threads]
        subprocess.run([sys.executable, "-m", "dprime", *command, *out], check=True)
    figures = [path for path in (tmp_path / "1").iterdir() if path.suffix in (".png", ".svg")]
    assert len(figures) == 10
    for path in [*figures, tmp_path / "1" / "report.html"]:
        assert path.read_bytes() == (tmp_path / "2" / path.name).read_bytes()
