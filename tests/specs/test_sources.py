"""A spec is only data. What is read for it is kept outside it, for one run."""

import collections
import gc
import multiprocessing
import pickle
import weakref
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import dprime as dp
from dprime.sources import pictures, volumes
from support import ROOT, assert_same_tables, lesion_files

pytestmark = pytest.mark.usefixtures("undrawn")

PROJECT = ROOT / "tests/stored/format-1-kinds"
SPECS = ["detectability", "display-window", "contrast-detail", "noise-resolution", "rating"]
SIMULATED = {"background": {"shape": 16, "parts": [{"kind": "white", "sd": 1}]}}
TARGET = {"center": [7.5, 7.5], "diameter": 4, "contrast": 1, "region": 16}


def loaded(name):
    return dp.load_spec(PROJECT / f"{name}.toml")


@pytest.mark.parametrize("name", SPECS)
def test_each_run_opens_each_input_once(monkeypatch, name):
    opened, open_images = collections.Counter(), volumes.open_images

    def counted(path, **options):
        opened[path] += 1
        return open_images(path, **options)

    for module in (volumes, pictures):
        monkeypatch.setattr(module, "open_images", counted)
    spec = loaded(name)
    inputs = [getattr(section, key) for _, section, key in spec.inputs()]
    assert all(isinstance(path, Path) for path in inputs)
    for runs in (1, 2):
        dp.run(spec)
        assert opened == dict.fromkeys(inputs, runs)


@pytest.mark.parametrize("simulated", [False, True])
def test_what_was_read_is_not_in_the_spec_and_goes_with_it(tmp_path, rng, simulated):
    images = SIMULATED if simulated else lesion_files(tmp_path, rng)
    spec = dp.load_spec({"kind": "detectability", "sets": [images], "targets": [TARGET]})
    before = pickle.dumps(spec)
    volume = weakref.ref(volumes.class_volumes(spec.sets[0])[0])
    assert volume() is volumes.volume_of(spec.sets[0], "absent")
    assert pickle.dumps(spec) == before
    del spec
    gc.collect()
    assert volume() is None


def test_workers_read_images_and_channels_for_themselves(tmp_path, rng):
    np.save(tmp_path / "channels.npy", rng.normal(size=(3, 16, 16)))
    sets = [{"name": "own", "absent": PROJECT / "absent.npy"}, SIMULATED]
    observers = [{"file": tmp_path / "channels.npy"}]
    spec = {"kind": "detectability", "sets": sets, "targets": [TARGET], "observers": observers}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same_tables(dp.run(spec, seed=1), dp.run(spec, seed=1, executor=pool))
