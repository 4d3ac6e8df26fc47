"""Playwright needs a Firefox of its own, so the system's is driven by WebDriver BiDi."""

import base64
import io
import json
import os
import shutil
import subprocess
import time

import numpy as np
import pytest
from PIL import Image
from websockets.sync.client import connect

import dprime as dp
from dprime.experiments.database import Database
from support import lesion_files, unavailable

BACKSPACE = "\ue003"


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def do(self, method, **params):
        return self._send(method, context=self._context, **params)

    def value(self, expression):
        where = {"target": {"context": self._context}, "awaitPromise": False}
        return self._send("script.evaluate", expression=expression, **where)["result"].get("value")

    def wait_for(self, phase, number=None):
        condition = f"document.body.dataset.phase == '{phase}'"
        if number is not None:
            condition += f" && document.getElementById('screen').dataset.number == {number}"
        deadline = time.monotonic() + 60
        while not self.value(condition):
            assert time.monotonic() < deadline, condition
            time.sleep(0.05)

    def press(self, key):
        self._act("key", [{"type": each, "value": key} for each in ("keyDown", "keyUp")])

    def click(self, x, y):
        presses = [{"type": each, "button": 0} for each in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *presses])

    def _act(self, kind, actions):
        self.do("input.performActions", actions=[{"type": kind, "id": kind, "actions": actions}])


@pytest.fixture
def tab(tmp_path_factory):
    path = os.getenv("DPRIME_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        unavailable("there is no firefox on PATH; install it, or set DPRIME_FIREFOX")
    home = tmp_path_factory.mktemp("firefox")
    with subprocess.Popen(
        [path, "--headless", "--profile", home, "--remote-debugging-port", "0"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"HOME": str(home)},
    ) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "ws://" in line)
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


@pytest.mark.long
def test_a_whole_sitting(serve, tab, tmp_path, rng):
    spec = {"kind": "image-choice", "sets": [lesion_files(tmp_path, rng, 15)], "alternatives": 4}
    tab.do("browsingContext.navigate", url=serve(spec | {"zoom": 2})[1], wait="complete")
    tab.wait_for("pause")
    tab.press(" ")
    tab.wait_for("trial", 0)

    fields = json.loads(tab.value("document.getElementById('screen').dataset.pieces"))[1:]
    screenshot = base64.b64decode(tab.do("browsingContext.captureScreenshot")["data"])
    screen = np.asarray(Image.open(io.BytesIO(screenshot)).convert("L"))
    sitting = dp.Sitting(spec, "A", tmp_path / "out")
    stimulus = sitting.current()[1].stimulus
    for at, part in zip(fields, sitting.design.parts(stimulus)[1:], strict=True):
        shown = screen[at["y"] :: 2, at["x"] :: 2][: part.rows, : part.columns]
        grey = ~sitting.design.marks(stimulus)[part.box]
        assert np.array_equal(shown[grey], sitting.picture(0)[part.box][grey])

    tab.press("2")
    tab.wait_for("pause")  # the practice is over
    tab.press(" ")
    tab.wait_for("trial", 1)
    tab.click(fields[2]["x"] + 9, fields[2]["y"] + 9)
    tab.wait_for("trial", 2)
    tab.press("1")
    tab.wait_for("trial", 3)
    tab.press(BACKSPACE)
    tab.wait_for("trial", 2)
    tab.do("browsingContext.reload", wait="complete")
    tab.wait_for("pause")
    tab.press(" ")
    for number, key in enumerate("412", 2):
        tab.wait_for("trial", number)
        tab.press(key)
    tab.wait_for("done")
    assert [trial.response for trial in Database(sitting.path).trials()] == [2, 3, 4, 1, 2]
