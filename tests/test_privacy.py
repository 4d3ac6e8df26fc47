"""What is passed on to others holds no part of a path."""

import base64
import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

import dprime as dp
from dprime.sources.export import phantom_spec
from dprime.specs.kinds import KINDS
from support import ROOT, sit

SECRET = "Mustermann"
STORED = ROOT / "tests/stored/format-2"
#: Each kind's stored spec has inputs, except that of contrast-detail.
SPECS = [*({"contrast-detail": "whole"}.get(kind, kind) for kind in KINDS), "search"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder. It has the secret in its name, and so has the file behind each link."""
    (folder := tmp_path / SECRET).mkdir()
    for path in [*STORED.glob("*.npy"), *STORED.glob("*.csv")]:
        (folder / path.name).symlink_to(shutil.copy(path, folder / f"{SECRET}-{path.name}"))
    monkeypatch.chdir(folder)
    return folder


def keys_of(name):
    return tomllib.loads((STORED / f"{name}.toml").read_text())


def assert_private(out):
    assert SECRET in (out / "run.json").read_text()
    texts = {
        path.name: path.read_text("utf-8")
        for path in out.iterdir()
        if path.suffix in (".html", ".csv", ".svg")
    }
    for number, figure in enumerate(re.findall(r'base64,([^"]+)', texts["report.html"])):
        texts[f"figure {number}"] = base64.b64decode(figure).decode()
    assert [name for name, text in texts.items() if SECRET in text] == []


@pytest.mark.filterwarnings("ignore:.*ormat 2")
@pytest.mark.parametrize("name", SPECS)
def test_no_kind_of_study_passes_on_a_path(project, name):
    keys, out = keys_of(name), project / "out"
    if (database := STORED / name / "trials.sqlite").exists():
        keys["database"] = shutil.copy(database, project)
    if name == "noise-resolution":
        dp.run(keys, out=project / f"{SECRET}-baseline")
        (project / "baseline").symlink_to(f"{SECRET}-baseline")
        keys["baseline"] = "baseline"
    if name == "search":
        keys["sets"][0]["absent"] = "*-absent.npy"
    dp.run(keys, out=out)
    assert_private(out)


@pytest.mark.usefixtures("undrawn")
def test_a_failed_premise_is_told_by_the_key_of_its_images(project):
    images = np.load("absent.npy").astype(float)
    images[3] = 0
    np.save("absent.npy", images)
    with pytest.MonkeyPatch.context() as patch:  # as begun by a release without that check
        patch.setattr("dprime.experiments.rating.RatingDesign.require_sound_images", lambda _: None)
        sit(dp.Sitting(keys_of("rating"), "A", "out"), lambda stimulus: 1 + stimulus["truth"])
    summary = " ".join(dp.run(keys_of("rating"), out="out").summary)
    assert "may mislead: the region of images.absent " in summary
    assert_private(project / "out")


def test_a_phantoms_scan_is_named_by_the_last_part_that_was_typed(project):
    paths = [Path(), Path("may"), Path(f"../{SECRET}-2/may")]
    spec, _ = phantom_spec(paths, [], {"images.raw_dtype": "int16"})
    assert [scan["name"] for scan in spec["scans"]] == ["scan", "may (2)", "may (3)"]
