import contextlib
import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import dprime as dp
from dprime.experiments.database import Database
from dprime.experiments.server import MARK_COLOUR
from support import SMALL_FORCED_CHOICE, SMALL_RATING, unavailable

expect.set_options(timeout=30_000)


@contextlib.contextmanager
def chromium(ratio=1):
    path = (
        os.getenv("DPRIME_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if path is None:
        unavailable("there is no chromium on PATH; install it, or set DPRIME_CHROMIUM")
    flags = [f"--force-device-scale-factor={ratio}", "--window-size=901,703", "--disable-quic"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=flags) as browser,
    ):
        yield browser.new_context(no_viewport=True)


def phase(page, name):
    expect(page.locator("body")).to_have_attribute("data-phase", name)


def begin(page, address):
    page.goto(address)
    phase(page, "pause")
    page.keyboard.press("Space")


def reach(page, number):
    expect(page.locator("body:not([data-phase=loading])")).to_be_attached()
    if page.locator("body").get_attribute("data-phase") == "pause":
        page.click("#continue")
    expect(page.locator("#screen")).to_have_attribute("data-number", str(number))
    phase(page, "trial")


def trials(tmp_path):
    return Database(tmp_path / "out/trials.sqlite").trials()


@pytest.mark.parametrize(
    "ratio", [1.1, *(pytest.param(each, marks=pytest.mark.long) for each in (1, 1.5, 2))]
)
@pytest.mark.parametrize(
    "spec", [SMALL_FORCED_CHOICE, SMALL_RATING], ids=["forced choice", "rating"]
)
def test_the_screen_shows_exactly_the_computed_greys(serve, tmp_path, spec, ratio):
    _, address = serve(spec)
    with chromium(ratio) as context:
        begin(page := context.new_page(), address)
        assert page.evaluate("devicePixelRatio") == pytest.approx(ratio)
        left, top = (
            int(page.locator("#screen").get_attribute(f"data-{side}")) for side in ("left", "top")
        )
        screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
    zoom = spec.get("zoom", 1)
    sitting = dp.Sitting(spec, "A", tmp_path / "out")
    expected = np.dstack([sitting.picture(0)] * 3)
    if (marks := sitting.design.marks(sitting.current()[1].stimulus)) is not None:
        expected[marks] = MARK_COLOUR
    expected = expected.repeat(zoom, 0).repeat(zoom, 1)
    shown = screen[top : top + expected.shape[0], left : left + expected.shape[1]]
    assert np.array_equal(shown, expected)
    assert screen[top - 1, left].tolist() == [16, 16, 16]


@pytest.mark.long
def test_forced_choice_to_the_end_through_every_mishap(serve, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    process, address = serve(SMALL_FORCED_CHOICE, name)
    with chromium() as context:
        outside = []
        context.on(
            "request", lambda r: r.url.startswith("http://127.0.0.1:") or outside.append(r.url)
        )
        begin(page := context.new_page(), address)
        expect(page.locator("#reader")).to_have_text(name)
        page.evaluate(
            "for (_ of [1, 2]) dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowLeft'}))"
        )
        reach(page, 1)
        page.reload()
        reach(page, 1)

        begin(other := context.new_page(), address)
        other.keyboard.press("ArrowRight")
        reach(other, 2)
        other.close()
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#message")).to_contain_text("another tab")
        reach(page, 2)

        process.kill()
        process.wait()
        page.keyboard.press("ArrowLeft")
        phase(page, "failed")
        begin(page, serve(SMALL_FORCED_CHOICE, name)[1])
        reach(page, 2)
        corner = {
            axis: int(page.locator("#screen").get_attribute(f"data-{side}"))
            for axis, side in (("x", "left"), ("y", "top"))
        }
        page.mouse.click(corner["x"] + 120, corner["y"] + 80)
        for number in range(3, 16):
            reach(page, number)
            page.keyboard.press("ArrowLeft")
        phase(page, "done")
    assert not outside
    assert [trial.response for trial in trials(tmp_path)] == [1, 2, 2] + [1] * 13
    assert all(trial.response_ms > 0 for trial in trials(tmp_path))
    assert len(dp.run(SMALL_FORCED_CHOICE, out=tmp_path / "out").tables["trials"]) == 16


@pytest.mark.long
def test_ratings_to_the_end_past_a_killed_server(serve, tmp_path):
    process, address = serve(SMALL_RATING)
    with chromium() as context:
        begin(page := context.new_page(), address)
        for number in range(32):
            reach(page, number)
            if number == 5:
                process.kill()
                begin(page, serve(SMALL_RATING)[1])
            if number % 2:
                page.keyboard.press(str(1 + number % 6))
            else:
                page.locator("#choices button").nth(number % 6).click()
        phase(page, "done")
    assert [trial.response for trial in trials(tmp_path)] == [
        1 + number % 6 for number in range(32)
    ]
    assert len(dp.run(SMALL_RATING, out=tmp_path / "out").tables["readers"]) == 2
