"""Collects the timings into one table."""

import platform
import re
from pathlib import Path

import cv2
import pytest
import threadpoolctl

import dprime as dp

TABLE = Path(__file__).parents[1] / "results" / "benchmarks.md"
_rows = []


@pytest.fixture(scope="session")
def rows():
    cv2.setNumThreads(1)
    with threadpoolctl.threadpool_limits(1):
        yield _rows


def pytest_terminal_summary(terminalreporter):
    if not _rows:
        return
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    lines = [
        f"{model[1] if model else platform.machine()}; "
        + "; ".join(f"{k} {v}" for k, v in dp.info().items())
        + "".join(
            f"; BLAS kernel {each['architecture']}"
            for each in threadpoolctl.threadpool_info()
            if each["internal_api"] == "openblas" and "numpy" in each["filepath"]
        ),
        "",
        f"| {' | '.join(_rows[0])} |",
        "|---" * len(_rows[0]) + "|",
        *(f"| {' | '.join(row.values())} |" for row in _rows),
    ]
    TABLE.parent.mkdir(exist_ok=True)
    TABLE.write_text("\n".join(lines) + "\n", "utf-8")
    terminalreporter.write_line("\n".join(["", *lines, "", f"Written to {TABLE}"]))
