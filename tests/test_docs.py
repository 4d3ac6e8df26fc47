"""The manual's code runs, its links lead somewhere, and it names every key and public name.

Blocks marked python and sh are run in order, and toml blocks are loaded. Those marked console or py
install, wait for a person or need a cluster.
"""

import doctest
import importlib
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


def run(arguments, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        arguments, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.long
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_hold(page, tmp_path):
    text = page.read_text("utf-8")
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        if language == "python":
            (tmp_path / "example.py").write_text(code, "utf-8")
            run([sys.executable, "example.py"], tmp_path)
        elif language == "sh":
            run(["bash", "-ec", code], tmp_path)
        elif language == "toml":
            dp.load_spec(tomllib.loads(code))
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
    assert "median at dose 100 is non-inferior" in run(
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


def test_the_docstrings_examples_run():
    package = Path(dp.__file__).parent
    sources = [path for path in package.rglob("*.py") if ">>>" in path.read_text("utf-8")]
    names = [".".join(path.relative_to(package.parent).with_suffix("").parts) for path in sources]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(each.attempted for each in results) > 20
    assert sum(each.failed for each in results) == 0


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
    assert wanted - words == set()
