import os
import signal
from pathlib import Path

import hypothesis
import numpy as np
import pytest

from dprime.report import page
from support import unavailable

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rng():
    return np.random.default_rng(1987)


@pytest.fixture(scope="session")
def data():
    """The public reference data, which is not part of the repository."""
    folder = Path(os.getenv("DPRIME_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        unavailable(f"the reference data is not at {folder}; set DPRIME_DATA")
    return folder


@pytest.fixture
def undrawn(monkeypatch):
    """Reports without their figures, which take most of a small run's time."""
    render = page.render
    monkeypatch.setattr(page, "render", lambda *parts: render(*parts[:-1], plots=[]))
