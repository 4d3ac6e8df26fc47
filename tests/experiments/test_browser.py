import io
import json
import shlex

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import dprime as dp
from browser import chromium
from dprime.experiments.database import Database
from dprime.experiments.server import MARK_COLOUR
from support import SMALL_FORCED_CHOICE, SMALL_RATING, command, lesion_files

expect.set_options(timeout=30_000)


def phase(page, name):
    expect(page.locator("body")).to_have_attribute("data-phase", name)


def begin(page, address):
    page.goto(address)
    phase(page, "pause")
    page.keyboard.press("Space")
    phase(page, "trial")


def reach(page, number):
    expect(page.locator("body:not([data-phase=loading], [data-phase=showing])")).to_be_attached()
    if page.locator("body").get_attribute("data-phase") == "pause":
        page.click("#continue")
    expect(page.locator("#screen")).to_have_attribute("data-number", str(number))
    phase(page, "trial")


def pieces(page):
    """The sample signal and the fields, where they are on the screen."""
    return json.loads(page.locator("#screen").get_attribute("data-pieces"))


def middle(piece):
    return piece["x"] + piece["width"] / 2, piece["y"] + piece["height"] / 2


def responses(tmp_path):
    return [trial.response for trial in trials(tmp_path)]


@pytest.fixture
def page():
    """What a 1366 x 768 screen leaves for the page."""
    with chromium() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.set_viewport_size({"width": 1366, "height": 625})
        yield page
        assert not errors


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
        page.mouse.click(*middle(pieces(page)[2]))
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


@pytest.mark.long
def test_a_rating_is_shown_and_can_be_taken_back(serve, page, tmp_path):
    spec = SMALL_RATING | {"simulation": SMALL_RATING["simulation"] | {"present": 2, "absent": 2}}
    begin(page, serve(spec | {"windows": {"levels": [150]}})[1])
    page.evaluate("for (const key of '54') dispatchEvent(new KeyboardEvent('keydown', {key}))")
    reach(page, 1)
    expect(page.locator("#feedback")).to_have_text("Last answer: 5. Backspace undoes it.")
    assert responses(tmp_path) == [5]  # the quick correction did not land on the next site
    page.keyboard.press("Backspace")
    reach(page, 0)
    assert responses(tmp_path) == []
    page.keyboard.press("3")
    page.keyboard.press("Backspace")  # while the answer is still on its way
    expect(page.locator("#feedback")).to_contain_text("Taken back")
    for number in range(4):
        reach(page, number)
        page.keyboard.press("4")
    phase(page, "done")
    page.click("#undo")
    phase(page, "trial")
    page.keyboard.press("Backspace")
    page.keyboard.press("1")
    phase(page, "done")
    assert responses(tmp_path) == [4, 4, 4, 1]


@pytest.mark.long
def test_only_a_meant_click_on_a_field_is_an_answer(serve, page, tmp_path):
    page.goto(serve(SMALL_FORCED_CHOICE | {"zoom": 4})[1])
    phase(page, "pause")
    sample, left, right = pieces(page)
    box = page.locator("#continue").bounding_box()
    at = box["x"] + 2, box["y"] + box["height"] / 2
    for gap in (50, 450):
        page.mouse.move(*at)
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            page.wait_for_timeout(gap)
            page.mouse.move(*middle(left))
        phase(page, "trial")
        page.keyboard.press("Escape")
        phase(page, "pause")
    reach(page, 0)
    for place in (
        middle(sample),
        (left["x"] + 5, sample["y"] + 5),
        (right["x"] - 9, right["y"] + 9),
    ):
        page.mouse.click(*place)
    page.mouse.click(*middle(right))
    reach(page, 1)
    page.keyboard.press("Backspace")  # there has been feedback
    expect(page.locator("#undo")).to_be_disabled()
    assert responses(tmp_path) == [2]


@pytest.mark.long
def test_the_lesion_is_shown_and_explained_and_practice_gives_feedback(serve, page, tmp_path):
    words = "Sit <b>back</b>."
    windows = {"levels": [150], "practice_levels": [150]}
    page.goto(serve(SMALL_RATING | {"windows": windows, "instructions": words})[1])
    expect(page.locator("#instructions")).to_have_text(words)
    expect(page.locator("#message")).to_contain_text("a dark spot in the bright disc")
    expect(page.locator("#examples figcaption")).to_have_text(["With a lesion", "Without"])
    lesion, plain = page.locator("#examples canvas").evaluate_all(
        "all => all.map(c => c.getContext('2d')"
        ".getImageData(c.width / 2, c.height / 2, 1, 1).data[0])"
    )
    assert lesion < 128 < plain
    reach(page, 0)
    page.keyboard.press("6")
    told = page.locator("#feedback.correct, #feedback.wrong").inner_text()
    assert told == (
        "There was a lesion" if trials(tmp_path)[0].stimulus["truth"] else "There was no lesion"
    )
    reach(page, 1)
    expect(page.locator("#undo")).to_be_disabled()


@pytest.mark.long
def test_the_long_experiment_fits_a_laptop_and_speaks_of_length_and_rest(serve, page, tmp_path):
    spec = dp.load_spec("burgess-judy-2007-readers").model_dump(mode="json", exclude_unset=True)
    page.clock.install()
    page.goto(serve(spec)[1])
    for words in ("0 of 11,520 trials", "about 7 hours", "Rest between", "stop is in 384 trials"):
        expect(page.locator("#advice")).to_contain_text(words)
    reach(page, 0)
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L"))
    sitting = dp.Sitting(spec, "A", tmp_path / "out")
    parts = sitting.design.parts(sitting.current()[1].stimulus)
    for at, part in zip(pieces(page), parts, strict=True):
        shown = screen[at["y"] :, at["x"] :][: at["height"], : at["width"]]
        assert np.array_equal(shown, sitting.picture(0)[part.box])
    page.clock.fast_forward("21:00")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#message")).to_contain_text("Rest your eyes")


@pytest.mark.long
def test_a_large_image_fits_and_the_reader_can_zoom(serve, page, tmp_path, rng):
    images, windows = lesion_files(tmp_path, rng, 6, 512), {"levels": [40], "width": 100}
    begin(page, serve({"kind": "rating", "images": images, "windows": windows})[1])
    (whole,) = pieces(page)
    assert whole["y"] + whole["height"] <= page.locator("#bar").bounding_box()["y"]
    assert whole["height"] == 528
    page.set_viewport_size({"width": 2400, "height": 2400})
    expect(page.locator("#zoom")).to_have_text("3×")  # noqa: RUF001
    page.keyboard.press("+")
    page.keyboard.press("2")
    reach(page, 1)
    assert (pieces(page)[0]["height"], trials(tmp_path)[0].stimulus["zoom"]) == (4 * 528, 4)


@pytest.mark.long
def test_any_keyboard_works_and_a_slow_server_shows(serve, page, tmp_path):
    begin(page, serve(SMALL_RATING)[1])
    for number, key in enumerate(("Enter", "Space")):
        page.locator("#choices button").nth(number).focus()
        page.keyboard.press(key)
        reach(page, number + 1)
    page.dispatch_event("body", "keydown", {"key": "-", "code": "Digit6"})  # on AZERTY
    expect(page.locator("#feedback")).to_have_text("For the answer 6, hold Shift")
    assert (page.locator("#screen").get_attribute("data-zoom"), len(trials(tmp_path))) == ("1", 2)
    for number, (key, code) in enumerate((('"', "Digit3"), ("6", "Digit6"))):
        page.dispatch_event("body", "keydown", {"key": key, "code": code})
        reach(page, number + 3)
    held = []
    page.route("**/answer*", lambda route: held.append(route))
    expect(page.locator("#waiting")).to_be_hidden()
    page.keyboard.press("5")
    expect(page.locator("#waiting")).to_be_visible()
    held[0].continue_()
    reach(page, 5)
    expect(page.locator("#waiting")).to_be_hidden()
    assert responses(tmp_path) == [1, 2, 3, 6, 5]


@pytest.mark.long
@pytest.mark.parametrize("kind", ["rating", "image-choice", "forced-choice"])
def test_own_images_go_from_read_to_the_report_that_the_last_page_names(
    serve, page, tmp_path, rng, kind
):
    images = lesion_files(tmp_path, rng, 4 if kind == "rating" else 16)
    keys, count = {
        "rating": ({"images": images, "windows": {"levels": [40], "width": 100}}, 8),
        "image-choice": ({"sets": [images], "alternatives": 4}, 5),
        "forced-choice": (
            {
                "backgrounds": {"path": images["absent"]},
                "signal": {"diameters": [8]},
                "procedure": {"trials": 5, "data_blocks": 1, "practice_blocks": 0},
            },
            5,
        ),
    }[kind]
    process, address = serve(
        {"kind": kind} | keys, "王芳", "--set", "title=My study", "--seed", "3"
    )
    assert process.stdout.readline().startswith(f"王芳 is a new reader, at trial 1 of {count},")
    begin(page, address)
    for number in range(count):
        reach(page, number)
        page.keyboard.press(str(1 + number % 2))
    phase(page, "done")
    done = command(*shlex.split(page.locator("#command").inner_text())[1:])
    assert "王芳" in done.stdout, done.stderr
    assert dp.load(tmp_path / "out").tables["progress"]["answered"].tolist() == [count]


@pytest.mark.long
def test_backspace_works_after_a_restart_and_escape_between_trials(serve, page, tmp_path):
    process, address = serve(SMALL_RATING)
    begin(page, address)
    page.locator("#choices button").nth(3).focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")  # while the answered picture stays
    phase(page, "pause")
    expect(page.locator("#screen")).to_have_attribute("data-number", "0")
    assert "place to stop" not in page.locator("#advice").inner_text()
    page.keyboard.press("Space")
    phase(page, "trial")
    assert responses(tmp_path) == [4]
    process.kill()
    begin(page, serve(SMALL_RATING)[1])
    page.keyboard.press("Backspace")
    reach(page, 0)
    assert responses(tmp_path) == []


@pytest.mark.long
def test_the_example_follows_the_zoom_which_a_reload_keeps(serve, page):
    def example_zoom():
        return page.evaluate("(c => c.offsetHeight / c.height)(examples.querySelector('canvas'))")

    page.set_viewport_size({"width": 960, "height": 1100})
    page.goto(serve(SMALL_RATING | {"categories": 9})[1])
    expect(page.locator("#zoom")).to_have_text("2×")  # noqa: RUF001
    assert example_zoom() == 2
    page.keyboard.press("+")
    assert example_zoom() == 3
    page.reload()
    expect(page.locator("#zoom")).to_have_text("3×")  # noqa: RUF001
    assert example_zoom() == 3
    cut_off = page.locator("#bar button").evaluate_all(
        """all => all.filter(button => {
            const [own, room] = [button, button.closest('#bar > div')].map(
                each => each.getBoundingClientRect());
            return own.left < room.left || own.right > Math.min(room.right, innerWidth);
        }).length"""
    )
    assert (page.locator("#choices button").count(), cut_off) == (9, 0)


@pytest.mark.long
def test_more_than_two_fields_have_numbers(serve, page, tmp_path, rng):
    spec = {"kind": "image-choice", "sets": [lesion_files(tmp_path, rng, 15)], "alternatives": 4}
    begin(page, serve(spec)[1])
    expect(page.locator("#numbers span")).to_have_text(list("1234"))
    for label, field in zip(page.locator("#numbers span").all(), pieces(page)[1:], strict=True):
        box = label.bounding_box()
        assert (0 < field["x"] - box["x"] - box["width"] < 8, box["y"]) == (True, field["y"])


@pytest.mark.long
def test_a_preview_stores_nothing(serve, page, tmp_path):
    begin(page, serve(SMALL_RATING, "A", "--preview")[1])
    expect(page.locator("#reader")).to_have_text("Preview: nothing is saved")
    page.keyboard.press("1")
    reach(page, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["spec.toml"]
