"""The library within a process: imports, instruction sets, threads, forks, pickles and caps."""

import os
import pickle
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyfftw
import pytest
import tifffile

import dprime as dp
from dicom_files import write_slice
from dprime import _core
from support import ROOT, SMALL_CONTRAST_DETAIL, assert_same_tables, python, reference_filter


def test_import_loads_only_numpy_and_the_core():
    code = (
        "import sys, numpy; old = set(sys.modules); import dprime; print(*set(sys.modules) - old)"
    )
    assert {
        name for name in python(code).split() if name.split(".")[0] not in sys.stdlib_module_names
    } == {"dprime", "dprime._core"}
    assert all(getattr(dp, name) is not None for name in dp.__all__)


@pytest.mark.long
@pytest.mark.parametrize("level", _core.supported_instruction_sets()[:-1])
def test_the_kernels_and_statistics_at_each_lower_instruction_set(level):
    environment = os.environ | {"DPRIME_ISA": level}
    assert (
        python("import dprime; print(dprime.info()['instruction set'])", env=environment)
        == f"{level}\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "(kernels or statistics) and not long"],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:]


def test_many_threads_beside_pyfftw():
    noise = dp.PowerLawNoise(2, (40, 30))

    def work(side):
        image, transfer = (
            dp.noise.white(2, (side, side + 1), seed=side),
            np.full((side, (side + 1) // 2 + 1), 2.0),
        )
        theirs = pyfftw.builders.rfft2(image, planner_effort="FFTW_ESTIMATE")()
        np.testing.assert_allclose(theirs, np.fft.rfft2(image), atol=1e-3)
        np.testing.assert_allclose(
            dp.filter_images(image, transfer), reference_filter(image, transfer), atol=1e-4
        )
        return noise.sample(4, seed=1, threads=2).tobytes()

    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(work, list(range(3, 150)) * 2))) == 1


def test_every_kernel_fits_in_a_thread_with_a_small_stack():
    code = """
import threading, numpy as np, dprime as dp
images, noise = dp.noise.white(16, 64, seed=1), dp.PowerLawNoise(3, 64)
calls = [
    lambda: dp.correlate(images, images[:7]),
    lambda: dp.correlate(images.astype(float), images[0]),
    lambda: dp.display.correlate_displayed(images, [dp.Window(0, 9)], images[:1]),
    lambda: dp.filter_images(images, np.ones((64, 33))),
    lambda: dp.Window(0, 9).apply(images),
    lambda: dp.ct.reconstruct(images, 32),
    lambda: dp.roc.area(present=images[0].ravel(), absent=images[1].ravel()),
    lambda: noise.sample(2, seed=1),
]
expected = [call() for call in calls]
def compare():
    print(*(np.array_equal(call(), each) for call, each in zip(calls, expected)))
threading.stack_size(128 << 10)
threading.Thread(target=compare).start()
"""
    assert python(code).split() == ["True"] * 8


def test_a_fork_while_other_threads_plan():
    code = """
import os, threading, numpy as np, dprime as dp
def filtered(side):
    return dp.filter_images(np.ones((64, side, 64)), np.ones((side, 33)), threads=2).round(6).min()
def churn():
    for side in range(10**6):
        dp.filter_images(np.ones((2 + side % 300, 2)), np.ones((2 + side % 300, 2)))
filtered(64)
threading.Thread(target=churn, daemon=True).start()
for side in range(400, 430):
    if (child := os.fork()) == 0:
        os._exit(int(filtered(side)))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end="")
"""
    assert python(code) == "1" * 30


def test_ctrl_c_stops_a_kernel():
    """Left to finish, this call would outlast the test's time limit many times over."""
    code = """
import os, signal, threading, numpy as np, dprime as dp
images, bank = np.zeros((2, 20_000, 64, 64), np.float32)
windows = [dp.Window(0, 9, "sigmoid", gamma=2)] * 20_000
dp.display.correlate_displayed(images[:1], windows, bank)
threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    dp.display.correlate_displayed(images[:4000], windows, bank, threads=2)
except KeyboardInterrupt:
    print("stopped")
"""
    assert python(code) == "stopped\n"


def test_public_objects_and_errors_can_be_pickled(rng):
    def copied(value):
        return pickle.loads(pickle.dumps(value))

    noise, signal = dp.PowerLawNoise(3, 32), dp.signals.nodule(32, 8, amplitude=30)
    fields = noise.sample(40, seed=1)
    assert np.array_equal(copied(noise).sample(40, seed=1), fields)
    for display in (dp.Window(0, 99), dp.LookupTable([0, 255]), dp.Luminance(dp.Window(0, 99))):
        assert np.array_equal(display.apply(fields), copied(display).apply(fields))
    for observer in (
        dp.Ideal(noise),
        dp.NPW(dp.EyeFilter()),
        dp.Hotelling(signal),
        dp.CrossCorrelator(),
    ):
        found = dp.evaluate(observer, absent=fields, signal=signal)
        again = copied(dp.evaluate(copied(observer), absent=fields, signal=signal))
        assert copied(dp.compare(found, again)).difference == 0
    scores = {"present": rng.normal(1, 1, 50), "absent": rng.normal(0, 1, 50)}
    for value in (
        dp.roc.delong(**scores),
        dp.roc.binormal(**scores),
        dp.ct.PedestalPhantom(),
        dp.load_spec("two-minutes"),
    ):
        assert copied(value) == value
    result = dp.run(SMALL_CONTRAST_DETAIL)
    assert_same_tables(copied(result), result)
    for kind in vars(dp.errors).values():
        if isinstance(kind, type):
            assert (type(error := copied(kind("why"))), str(error)) == (kind, "why")


def test_false_headers_and_huge_requests_are_refused_under_a_cap(tmp_path):
    (tmp_path / "a.mha").write_text(
        "NDims = 3\nDimSize = 30000 30000 9999\n"
        "ElementType = MET_SHORT\nElementDataFile = LOCAL\n00"
    )
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 9000 9000 900\n"
        "endian: little\nencoding: gzip\n\n00"
    )
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (9999, 9999, 9999)}
        )
    write_slice(
        tmp_path / "a.dcm", np.zeros((4, 4)), 0, Rows=30000, Columns=30000, NumberOfFrames=10**8
    )
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((4, 5), np.uint16), metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as tiff:
        for name in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[name].overwrite(30000)
    code = """
import pathlib, numpy as np, dprime as dp
calls = [lambda path=path: dp.read_images(path) for path in pathlib.Path().iterdir()] + [
    lambda: dp.PowerLawNoise(3, (512, 512)).sample(8000, seed=1),
    lambda: dp.PowerLawNoise(3, (8000, 8000)),
    lambda: dp.channels.laguerre_gauss(4000, 9, 1000),
    lambda: dp.correlate(np.broadcast_to(1, (10**6, 99, 99)), np.ones((99, 99))),
    lambda: dp.ct.reconstruct(np.ones((99, 9, 9)), 30000),
    lambda: dp.run({"kind": "contrast-detail", "fields": 10**7}),
    lambda: dp.run({"kind": "display-window", "simulation": {"views": 30000, "rays": 30000}}),
]
for call in calls:
    try:
        call()
    except dp.errors.DprimeError as error:
        print("truncated" in str(error) or "GB of memory" in str(error))
"""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    assert python(code, cwd=tmp_path, preexec_fn=cap).split() == ["True"] * 12


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_a_containers_memory_cap(tmp_path, monkeypatch, name):
    (tmp_path / "memory").mkdir()
    (tmp_path / name).write_text("123456789\n")
    monkeypatch.setattr(dp.limits, "_CGROUP", tmp_path)
    assert dp.limits.memory_available() == 123456789


def test_the_threads_follow_the_cores_that_loky_counts():
    environment = os.environ | {"LOKY_MAX_CPU_COUNT": "1", "DPRIME_THREADS": ""}
    assert python("import dprime; print(dprime.info()['threads'])", env=environment) == "1\n"
