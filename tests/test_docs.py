"""The manual's code runs, its links lead somewhere, and it names every key and public name.

Blocks marked python and sh are run in order, and an output block is what the one before it prints.
Blocks marked toml are loaded. Only what installs, waits for a person, or needs a cluster or PyTorch
is not run.
"""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import dprime as dp
from dprime.specs import kinds
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NUMBER = r"(-?\d+\.\d+)"
NOT_RUN = "make demo|pip install|dprime read|--scheduler|SLURMCluster|import torch"


def run(arguments, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        arguments, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def agrees(shown, printed):
    """But for line breaks, what "..." leaves out, and rounding that differs between machines."""
    words = re.split(NUMBER, " ".join(shown.split()))
    pattern = NUMBER.join(re.escape(each).replace(r"\.\.\.", ".*?") for each in words[::2])
    found = re.fullmatch(pattern, " ".join(printed.split()))
    return bool(found) and all(
        abs(float(own) - float(other))
        <= 1.5 * 10 ** -len(own.partition(".")[2]) + 2e-3 * abs(float(own))
        for own, other in zip(words[1::2], found.groups(), strict=True)
    )


def test_output_that_differs_is_noticed():
    assert agrees("d' is\n2.87 in 3 images. ...", "d' is 2.88 in 3 images. And more.")
    for printed in ("d' is 2.97 in 3 images. And", "d' is 2.87 in 4 images. And", "d is 2.87"):
        assert not agrees("d' is 2.87 in 3 images. ...", printed)


@pytest.mark.long
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_prints_what_it_shows(page, tmp_path):
    printed = ""
    for language, code in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text("utf-8")):
        if language == "python":
            (tmp_path / "example.py").write_text(code, "utf-8")
            printed = run([sys.executable, "example.py"], tmp_path)
        elif language == "sh":
            printed = run(["bash", "-ec", code], tmp_path)
        elif language == "output":
            assert agrees(code, printed), printed
        elif language == "toml":
            dp.load_spec(tomllib.loads(code))
        else:
            assert language == "text" or re.search(NOT_RUN, code), code


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_a_pages_links_hold(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


@pytest.mark.long
def test_the_examples_run(tmp_path):
    assert "median at every dose is non-inferior" in run(
        [sys.executable, ROOT / "examples/denoiser.py"], tmp_path
    )
    assert "Not accepted" in run(
        [sys.executable, ROOT / "examples/downstream/lesion_check.py"], tmp_path
    )


@pytest.mark.long
def test_the_examples_of_search_and_volumes_run(tmp_path):
    search, volumes = (
        run([sys.executable, ROOT / f"examples/{n}.py"], tmp_path) for n in ("search", "volumes")
    )
    assert "in median, the Hotelling observer has an LROC area" in search
    volume, one_slice, projection = map(float, re.findall(r"exactly (\S+)", volumes))
    assert volume > one_slice > 2 * projection


@pytest.mark.long
def test_the_manual_has_the_images_that_each_task_needs(tmp_path):
    def figures(text):
        rows = re.findall(r"(?m)^(?:\| )?(?:Known place|LROC|EFROC, \w+ \w+) \| ([\d, |]+)", text)
        return [int(each) for each in re.findall(r"\d+", " ".join(rows).replace(",", ""))]

    found = figures(run([sys.executable, ROOT / "examples/images_needed.py"], tmp_path))
    assert len(found) == 16
    assert figures((ROOT / "docs/search.md").read_text("utf-8")) == pytest.approx(found, rel=0.05)


def test_every_key_and_public_name_is_in_the_manual():
    words = set(
        re.findall(
            r"\w+",
            " ".join(re.findall(r"`[^`\n]+`", "".join(page.read_text("utf-8") for page in PAGES))),
        )
    )
    wanted = set(dp.__all__)
    for kind in kinds.KINDS:
        schema = kinds.part(kind, "spec").model_json_schema()
        for section in (schema, *schema.get("$defs", {}).values()):
            wanted |= set(section["properties"])
    assert wanted - words == {"around", "whole", "earlier_reading"}  # only migrations state these
