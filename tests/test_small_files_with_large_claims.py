"""A small workbook or spec cannot take much memory."""

import resource
import sys

import h5py
import openpyxl
import pytest

import dprime as dp
from dprime.specs.loading import parse_change
from support import python

KEY = ".".join("a" * 50_000)
SIMULATED = """
kind = "detectability"
targets = [{ diameter = 5, contrast = 1 }]
[[sets]]
images = 10000000
background = { shape = 64, parts = [{ kind = "white", sd = 1 }] }
"""
# ru_maxrss would count the parent's memory too.
CHILD = """
import pathlib, dprime as dp
from dprime.specs.loading import parse_change
try:
    print({})
except dp.errors.DprimeError as error:
    print(error)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""

capped = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")


def outcome(call, folder):
    """What the call gives or why it is refused, within 300 MB."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    *lines, peak_kib = python(CHILD.format(call), cwd=folder, preexec_fn=cap).splitlines()
    assert int(peak_kib) * 1024 < 300e6
    return "\n".join(lines)


@capped
@pytest.mark.parametrize("value", [None, " "])
def test_a_workbook_with_a_formatted_last_cell_is_read(tmp_path, value):
    book = openpyxl.Workbook()
    for row in (["case", "truth", "rating"], [1, 0, 1.5], [2, 1, 2.5]):
        book.active.append(row)
    book.active["XFD1048576"] = value
    book.active["XFD1048576"].number_format = "0.00"
    book.save(tmp_path / "a.xlsx")
    assert outcome("dp.read_ratings('a.xlsx')['rating'].tolist()", tmp_path) == "[1.5, 2.5]"


@capped
@pytest.mark.parametrize(
    "line",
    [
        f"{KEY} = 1",
        f"[{KEY}]",
        f"[[{KEY}]]",
        f'x = ["""a"""", "#", {{ {KEY} = 1 }}]',
        " . ".join(['"a\\""', "'#'"] * 25_000) + " = 1",
    ],
    ids=["key", "table", "tables", "inline", "quoted"],
)
def test_a_key_of_very_many_parts_is_refused(tmp_path, line):
    (tmp_path / "a.toml").write_text(f'kind = "roc"\n{line}\n')
    assert "a.toml is 50,000, and the limit is 32" in outcome("dp.load_spec('a.toml')", tmp_path)


@capped
@pytest.mark.parametrize("change", ["{}=1", "title={{ {} = 1 }}", "seed=1\n{} = 1"])
def test_a_change_with_a_key_of_very_many_parts_is_refused(tmp_path, change):
    (tmp_path / "change").write_text(change.format(KEY))
    call = "dp.load_spec('two-minutes', dict([parse_change(open('change').read())]))"
    assert "is 50,000, and the limit is 32" in outcome(call, tmp_path)


@pytest.mark.parametrize("quote", ['"', "'", '"""\n', "'''\n"])
def test_dots_in_text_and_comments_are_no_key(tmp_path, quote):
    text = KEY[:99]
    spec = f"kind = 'rating' # {text}\ninstructions = {quote}{text}{quote}\n"
    (tmp_path / "a.toml").write_text(spec.replace(f"{text}{quote}", f"{text}{quote.strip()}"))
    assert dp.load_spec(tmp_path / "a.toml").instructions == text
    assert parse_change(f"instructions={text}") == ("instructions", text)


@capped
def test_too_many_simulated_images_are_refused(tmp_path):
    (tmp_path / "a.toml").write_text(SIMULATED)
    assert "10,000,000 simulated images would need 81.9 GB" in outcome("dp.run('a.toml')", tmp_path)


@capped
@pytest.mark.parametrize("side", [5, 64])
@pytest.mark.parametrize("virtual", [False, True])
def test_an_hdf5_file_that_declares_millions_of_images_is_refused(tmp_path, side, virtual):
    shape = (9_000_000, side, side)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if virtual:
            file.create_virtual_dataset("scan", h5py.VirtualLayout(shape, "u1"))
        else:
            file.create_dataset("scan", shape, "u1", chunks=(1, side, side))
    cause = "the limit is 100,000" if virtual else "its header claims"
    assert cause in outcome("dp.read_images('a.h5')", tmp_path)


def test_a_mask_that_is_mostly_unwritten_is_read(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("mask", (300, 256, 256), "u1", chunks=(1, 16, 16))[7, 9, 9] = 1
    assert dp.read_images(tmp_path / "a.h5").pixels.sum() == 1
