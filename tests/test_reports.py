"""Every kind's report, on a laptop and on paper."""

import base64
import html
import io
import itertools
import re
import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import dprime as dp
from browser import chromium
from dprime.report import figures, glossary, words
from dprime.report.charts import Chart, Series, X, Y, plot_of
from dprime.sources.export import phantom_spec
from dprime.specs.kinds import KINDS
from support import (
    ROOT,
    SMALL_CONTRAST_DETAIL,
    SMALL_FORCED_CHOICE,
    SMALL_RATING,
    lesion_files,
    simulated_chooser,
    sit,
    unavailable,
)

NAMES = ["王芳", "_pilot", "all readers", "A_name_that_is_long_and_cannot_break_" * 2]
NUMBER = re.compile(r"(?<![\w.])[-+]?\d(?:[\d,]*\d)?(?:\.\d+)?(?:e[-+]\d+)?%?")


def experiment(spec, folder, responder):
    for name in NAMES:
        sitting = dp.Sitting(spec, name, folder / "out")
        sit(sitting, responder(sitting.design))
    return spec


def spec_of(kind, folder, data, rng):
    if kind == "detectability":
        (folder / "mita").symlink_to(data / "mita")
        return shutil.copy(ROOT / "examples/mita.toml", folder)
    if kind in ("search", "volumes"):
        shape, parts = (48 if kind == "search" else [6, 32, 32]), [{"kind": "white", "sd": 1}]
        sets = [{"name": n, "background": {"shape": shape, "parts": parts}} for n in NAMES[:2]]
        keys = {"sets": sets, "targets": [{"diameter": 5, "contrast": 0.7}]}
        return {"kind": "detectability", "search": kind == "search"} | keys
    if kind == "inserted":
        sets = [{"absent": data / "water", "raw_shape": [256, 256], "raw_dtype": "int16"}]
        targets = [{"center": [128, 128], "diameter": [6, 24], "contrast": 5}]
        return {
            "kind": "detectability",
            "sets": sets,
            "targets": targets,
            "observers": [{"kind": "npwe"}],
        }
    if kind in ("noise-resolution", "scans"):
        scan = data / "phantoms" / ("constancy" if kind == "scans" else "catphan604")
        return dp.load_spec(*phantom_spec([scan], [], {}))
    if kind == "contrast-detail":
        sizes = {"signal": {"diameters": {"start": 4, "stop": 40, "step": 1}}}
        return SMALL_CONTRAST_DETAIL | sizes
    if kind == "display-window":
        spec = tomllib.loads(dp.specs.kinds.starting_spec(kind))
        return dp.load_spec(spec, {"simulation.present": 300, "simulation.absent": 300})
    return spec_with_readers(kind, folder, data, rng)


def spec_with_readers(kind, folder, data, rng):
    if kind == "roc":
        table = pd.read_csv(data / "ratings/vandyke.csv")
        table["reader"] = table["reader"].map(dict(enumerate([*NAMES, "E"], 1)))
        return {"kind": kind, "ratings": table, "size_for": 0.05, "margin": 0.02}
    if kind == "threshold":
        amplitude = np.tile([2, 5, 10, 20], 400)
        correct = amplitude / 5 > rng.normal(0, 2**0.5, 1600)
        columns = {"reader": np.repeat(NAMES, 400), "amplitude": amplitude, "correct": correct}
        return {"kind": kind, "trials": pd.DataFrame(columns)}
    if kind == "forced-choice":
        return experiment(
            SMALL_FORCED_CHOICE | {"seed": 1, "procedure": {"trials": 32, "practice_blocks": 0}},
            folder,
            lambda design: simulated_chooser(rng, lambda s: 1.5 * design.unit(0, s["diameter"])),
        )
    if kind == "rating":
        spec = dp.load_spec(
            SMALL_RATING, {"seed": 1, "simulation.present": 30, "simulation.absent": 30}
        )
        return experiment(spec, folder, lambda _: lambda s: int(rng.integers(1, 6)) + s["truth"])
    sets = [lesion_files(folder, rng, name=name) | {"name": name} for name in NAMES[:3]]
    return experiment(
        {"kind": kind, "seed": 1, "sets": sets, "margin": 0.1},
        folder,
        lambda _: lambda s: s["side"] if rng.random() < 0.8 else 3 - s["side"],
    )


def is_among(text, others):
    """To the precision of the coarser of the two."""

    def parsed(each):
        digits = each.replace(",", "").rstrip("%")
        mantissa, _, power = digits.partition("e")
        return float(digits), 10.0 ** (int(power or 0) - len(mantissa.partition(".")[2]))

    value, step = parsed(text)
    alike = (parsed(each) for each in others if each.endswith("%") == text.endswith("%"))
    return any(abs(value - other) <= 0.501 * (step + min(own, step)) for other, own in alike)


@pytest.mark.long
@pytest.mark.parametrize("kind", [*KINDS, "inserted", "scans", "search", "volumes"])
def test_a_report_is_whole_on_a_laptop_and_on_paper(kind, tmp_path, data, rng, recwarn):
    if shutil.which("pdftotext") is None:
        unavailable("there is no pdftotext on PATH; install Poppler")
    result = dp.run(spec_of(kind, tmp_path, data, rng), seed=1, out=(out := tmp_path / "out"))
    assert not [each for each in recwarn if "Glyph" in str(each.message)]
    with chromium() as context:
        page = context.new_page()
        page.goto((out / "report.html").as_uri())
        for width, media in ((1280, "screen"), (680, "print")):  # 680 is A4 within its margins
            page.set_viewport_size({"width": width, "height": 700})
            page.emulate_media(media=media)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.pdf(path=tmp_path / "report.pdf", format="A4")

        def texts(selector):
            return page.locator(selector).all_inner_texts()

        order = page.evaluate(
            "[...document.querySelectorAll('.summary, figure, section table')].map(e => e.tagName)"
        )
        links = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
        numbers, headings = texts("td.number span"), texts("section th")
        in_tables = NUMBER.findall(" ".join(texts("section :is(h3, p, th, td)")))
        drawn = page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth && i.src)")

    assert order == sorted(order, key=["DIV", "FIGURE", "TABLE"].index)
    assert sorted(links) == sorted(f"{name}.csv" for name in result.tables)
    assert not [each for each in headings if "_" in re.sub("d_a|SNR_a", "", each)]

    printed = subprocess.run(
        ["pdftotext", "-raw", tmp_path / "report.pdf", "-"], capture_output=True, text=True
    )
    on_paper = pd.Series(NUMBER.findall(printed.stdout)).value_counts()
    on_screen = pd.Series(NUMBER.findall(" ".join(numbers))).value_counts()
    assert (on_paper.reindex(on_screen.index, fill_value=0) >= on_screen).all()
    if kind == "contrast-detail":  # 444 rows in the file
        assert len(numbers) > 3 * 2 * 37 * 3

    assert len(" ".join(result.summary).split()) <= 120
    tables = result.tables.values()
    statuses = {each for t in tables for key in ("status", "verdict") for each in t.get(key, ())}
    assert statuses <= {"ok", "", *glossary.STATUSES}
    assert re.search(r"\([-+\d.,%]+ to [-+\d.,%]+\)", result.summary[0])
    summary = " ".join(each for each in result.summary if "is left out" not in each)
    summary = re.sub(r"(?<=\d)-(?=\d)", " ", summary)
    assert [each for each in NUMBER.findall(summary) if not is_among(each, in_tables)] == []
    assert not re.search(r" px\b|\bnpwe\b|\bhotelling\b|in images\b|\(s\)|\bnan\b", summary)

    labels = "".join(base64.b64decode(each.partition(",")[2]).decode() for each in drawn)
    if kind in ("roc", "threshold", "forced-choice", "rating", "image-choice"):
        assert all(f"{name}</text>" in labels for name in NAMES[:3])
    if kind == "forced-choice":
        assert "People together (pooled)</text>" in labels


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ((0.897, 0.825, 0.969), "0.897 (0.825 to 0.969)"),
        ((0.0438, -0.00036, 0.088), "0.0438 (-0.0004 to 0.0880)"),
        ((1520.4, 1310, 1890), "1,520 (1,310 to 1,890)"),
        ((2e-9, 1e-9, 3e-9), "2e-09 (1e-09 to 3e-09)"),
        ((np.inf, 3.21, np.inf), "∞ (at least 3.21)"),
        ((4.5, 4.5, 4.5), "4.5"),
        ((np.nan,) * 3, words.MISSING),
    ],
)
def test_a_value_is_written_with_its_limits(values, text):
    assert words.with_limits(*values) == text


def test_long_labels_fit_in_a_png_of_full_resolution():
    with figures.style():
        figure, (axes,) = figures.panels(1, size=(8, 2))
        axes.set_yticks([0, 1], ["a long label that needs most of the figure's width: " * 2, "b"])
        _, png = figures.drawn(figure)
    greys = np.array(Image.open(io.BytesIO(png)).convert("L"))
    assert greys.shape[1] == 8 * 170
    assert greys[:, [0, -1]].min() == 255


def test_a_chart_keeps_a_colour_in_every_panel_and_leaves_out_what_is_infinite():
    rows = [("p", "A", 2, np.inf), ("p", "A", 1, 3), ("p", "B", 1, 4), ("q", "B", 1, 5)]
    table = pd.DataFrame(rows, columns=["panel", "set", "x", "y"])
    series = [Series(table, "y", by="set")]
    plot = plot_of(Chart("name", "", X("x", "x"), Y("y"), series, panels="panel"))
    (a, b), (b_alone,) = (axes.lines for axes in plot.figure.axes)
    np.testing.assert_array_equal(a.get_xydata(), [[1, 3], [2, np.nan]])
    assert a.get_color() != b.get_color() == b_alone.get_color()
    assert [text.get_text() for text in plot.figure.legends[0].texts] == ["A", "B"]


def test_staggered_series_stand_apart_within_their_category():
    table = pd.DataFrame({"set": ["A", "B"], "x": "second", "y": 2, "low": 1, "high": 4})
    x = X("x", "x", categories=["first", "second"], staggered=True)
    plot = plot_of(Chart("name", "", x, Y("y"), [Series(table, "y", ("low", "high"), by="set")]))
    a, b = (bars.get_segments()[0] for bars in plot.figure.axes[0].collections)
    assert 0.5 < a[0, 0] < 1 < b[0, 0] < 1.5
    assert a[:, 1].tolist() == b[:, 1].tolist() == [1, 4]


def test_no_study_loads_matplotlib_before_its_report():
    code = (
        "import sys; from dprime.specs import kinds; "
        "[kinds.part(kind, 'study') for kind in kinds.KINDS]; "
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def twelve_sets(rng):
    targets = [{"center": [16, 16], "diameter": 6}, {"center": [47, 47], "diameter": 10}]
    lesions = sum(dp.signals.disk(64, t["diameter"], center=t["center"]) for t in targets)
    sets = []
    for number, dose in itertools.product(range(12), (50, 100)):
        absent, present = rng.normal(0, (10 + number) * 10 / dose**0.5, (2, 40, 64, 64))
        images = {"absent": absent, "present": present + 7 * lesions}
        sets.append({"name": f"method {number}", "dose": dose} | images)
    keys = {"margin": 0.5, "reference": "method 4", "observers": [{}, {"kind": "npw"}]}
    return {"kind": "detectability", "sets": sets, "targets": targets} | keys


def test_many_sets_have_short_findings_a_ranking_and_a_grid(rng, tmp_path, undrawn):
    result = dp.run(twelve_sets(rng), out=tmp_path)
    assert len(" ".join(result.summary).split()) <= 120
    assert re.search("methods are method [01], ", " ".join(result.summary))
    heading, *rows = result.record["grid"]
    assert (heading[1:], len(rows)) == (["6 px", "10 px", "All"], 33)
    comparisons = result.tables["comparisons"].query("observer == 'hotelling'")
    shown = [cell.split(" (")[0] for row in rows for cell in row[1:3]]
    assert sorted(shown) == sorted(comparisons["verdict"])
    page = html.unescape((tmp_path / "report.html").read_text())
    for status in {*result.tables["dose_reduction"]["status"], *comparisons["status"]} - {"ok"}:
        assert page.count(f"<dfn>{status}</dfn>: {glossary.STATUSES[status]}") == 1


def test_findings_that_do_not_fit_are_kept_apart_and_warnings_never_are():
    sentences = [" ".join([name] * 50) for name in "abc"]
    brief, rest = words.briefly([*sentences, "d"], ["An input has changed."])
    assert (brief[:4], rest) == ([*sentences[:2], "d", "An input has changed."], sentences[2:])
    assert "further findings" in brief[4]


def test_very_long_names_do_not_lengthen_the_findings(rng):
    spec = twelve_sets(rng)
    for each in spec["sets"]:
        each["name"] += " of a long name" * 10
    result = dp.run(spec | {"reference": spec["sets"][8]["name"]})
    assert len(" ".join(result.summary).split()) <= 120
    assert result.record["further"][0].startswith(result.summary[0].removesuffix("…"))


def test_many_changed_inputs_are_one_sentence(rng, tmp_path, undrawn):
    spec, images = twelve_sets(rng), []
    for number, each in enumerate(spec["sets"]):
        images.append(each["absent"])
        for side in ("absent", "present"):
            np.save(path := tmp_path / f"{side}{number}.npy", each[side])
            each[side] = str(path)
    dp.run(spec, out=tmp_path / "result")
    for number, absent in enumerate(images):
        np.save(tmp_path / f"absent{number}.npy", absent[::-1])
    with pytest.warns(UserWarning, match="and others have changed") as caught:
        summary = dp.run(tmp_path / "result").summary
    assert len(caught) == 1
    assert str(caught[0].message) in summary
    assert len(" ".join(summary).split()) <= 120


def test_advice_that_no_one_could_follow_is_left_out(rng):
    absent, present = rng.normal(0, 10, (2, 200, 32, 32))
    images = {"absent": absent, "present": present + 4 * dp.signals.disk(32, 6)}
    sets = [images | {"name": "a"}, images | {"name": "b", "absent": 1.003 * absent[::-1]}]
    spec = {
        "kind": "detectability",
        "sets": sets,
        "targets": [{"center": [15.5] * 2, "diameter": 6}],
    }
    result = dp.run(spec)
    assert result.tables["verdicts"]["images_needed"].item() > 10_000
    assert "would decide" not in " ".join(result.summary)


def test_a_report_names_its_inputs_without_their_folders(rng, tmp_path, undrawn):
    target = {"center": [15.5, 15.5], "diameter": 6}
    spec = {"kind": "detectability", "sets": [lesion_files(tmp_path, rng)], "targets": [target]}
    dp.run(spec, out=tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "Input: scan-absent.npy and scan-present.npy" in page
    assert tmp_path.name not in page


def test_the_labels_of_ticks_do_not_touch():
    for sizes in ([8, 16, 32, 64, 96, 128], list(range(4, 41))):
        table = pd.concat(pd.DataFrame({"x": sizes, "y": 1, "panel": each}) for each in "abc")
        with figures.style():
            chart = Chart(
                "", "", X("x", "x", log_ticks=sizes), Y("y"), [Series(table, "y")], panels="panel"
            )
            figure = plot_of(chart).figure
            figure.draw_without_rendering()
            texts = [each for each in figure.axes[0].get_xticklabels() if each.get_text()]
            boxes = [each.get_window_extent() for each in texts]
        assert len(boxes) >= 5
        assert all(a.x1 + 2 < b.x0 for a, b in itertools.pairwise(boxes))
