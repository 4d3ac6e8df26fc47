import json

import numpy as np
import pytest

import dprime as dp
from dprime.errors import SpecError, TooLargeError
from dprime.specs import kinds
from support import ROOT, SMALL_CONTRAST_DETAIL


@pytest.mark.parametrize("name", [*kinds.KINDS, *kinds.presets()])
def test_every_starting_spec_loads_however_it_is_saved_and_survives_its_record(tmp_path, name):
    text = kinds.starting_spec(name)
    (tmp_path / "plain.toml").write_text(text, "utf-8")
    (tmp_path / "notepad.toml").write_text(text, "utf-8-sig", newline="\r\n")
    spec = dp.load_spec(tmp_path / "plain.toml")
    assert dp.load_spec(tmp_path / "notepad.toml") == spec
    assert dp.load_spec(json.loads(spec.model_dump_json())) == dp.load_spec(spec) == spec


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"feilds": 9}, "unknown key 'feilds'; did you mean 'fields'"),
        ({"noise.beta": 9}, "noise: unknown key 'beta'; did you mean 'betas'"),
        ({"diameters": [9]}, "did you mean 'signal.diameters'"),
        ({"kind": "contrast_detail"}, "did you mean 'contrast-detail'"),
        ({"kind": None}, "needs the key 'kind'"),
        ({"noise.betas": [2, float("nan")]}, "noise.betas.1: .*finite"),
        ({"noise.betas": [2, 2]}, "repeated"),
        ({"noise.shape": 10**6}, "32768"),
        ({"fields": 5}, "5 fields are too few for 6 channels"),
        ({"signal.diameters": [100]}, "does not fit"),
        ({"signal.diameters": {"start": 1, "stop": 1e12, "step": 1}}, "limit is 10,000"),
        ({"channels.width": {"start": 1, "stop": 5000, "step": 1}}, "number of conditions"),
        ({"fields.count": 3}, "no place"),
        ({"format": 4}, "upgrade"),
    ],
)
def test_a_bad_spec_says_what_to_change(changes, message):
    with pytest.raises(SpecError, match=message):
        dp.load_spec(SMALL_CONTRAST_DETAIL, changes)


@pytest.mark.parametrize(
    ("observer", "message"),
    [
        ({"cuont": 3}, "did you mean 'count'"),
        ({"channels": "gabour"}, "did you mean 'gabor'"),
        ({"kind": "npw", "count": 3}, "npw: unknown key 'count'"),
        ({"kind": "hoteling"}, "did you mean 'hotelling'"),
        ({"width": 1, "width_pixels": 8}, "give the width once"),
        ({"function": "os:getcwd"}, "never runs code"),
    ],
)
def test_a_bad_observer_says_what_to_change(observer, message):
    with pytest.raises(SpecError, match=message):
        dp.load_spec("two-minutes", {"simulated": [observer]})


def test_files_that_are_no_spec(tmp_path):
    path = tmp_path / "spec.toml"
    for content, error, message in [
        (b"kind = ", SpecError, "not valid TOML"),
        (b"a = " + b"[" * 100_000, SpecError, "not valid TOML"),
        ('title = "é"'.encode("cp1252"), SpecError, "not in UTF-8"),
        (b"#" * 2**21, TooLargeError, "limit is 1,048,576"),
    ]:
        path.write_bytes(content)
        with pytest.raises(error, match=message):
            dp.load_spec(path)
    with pytest.raises(FileNotFoundError, match="did you mean 'burgess-judy-2007'"):
        dp.load_spec("burges-judy-2007")


def test_a_width_keeps_its_released_unit_and_has_keys_that_name_one():
    def threshold(**keys):
        spec = SMALL_CONTRAST_DETAIL | {"fields": 0, "signal": {"diameters": [16]}}
        table = dp.run(spec | keys).tables["thresholds"]
        return table.query("observer == 'hotelling'")["unit_d_prime"].iloc[0]

    noise = dp.PowerLawNoise(2, 64)
    observer = dp.Hotelling(dp.channels.laguerre_gauss(64, 12, 6))
    expected = dp.predict(observer, signal=dp.signals.nodule(64, 16), noise=noise)
    named = [{"width_pixels": 12}, {"width_radii": 1.5}, {"width_diameters": 0.75}]
    found = [threshold(channels=keys) for keys in [*named, {"width": 1.5}]]
    found += [threshold(observers=[keys | {"count": 6}]) for keys in [*named, {"width": 0.75}]]
    assert found == pytest.approx([expected] * 8)


def test_a_change_replaces_the_same_length_in_another_unit_and_reaches_into_defaults():
    spec = dp.load_spec("burgess-judy-2007", {"channels.width_pixels": 9})
    assert (spec.channels.width_radii, spec.channels.width_pixels) == (None, (9,))
    assert dp.load_spec(spec, {"channels.width": 1}).channels.width_radii == (1,)
    loaded = dp.load_spec({"kind": "contrast-detail"})
    assert dp.load_spec(loaded, {"noise.betas.0": 1}).noise.betas == (1, 2, 2.5, 3, 3.5)


def test_sets_share_their_settings_and_spell_out_their_doses():
    sets = dp.load_spec(ROOT / "examples/mita.toml").sets
    assert [(each.name, each.dose, each.offset) for each in sets[2:4]] == [
        ("FBP", 10, -1000),
        ("denoised", 100, 31768),
    ]
    assert sets[4].absent == (ROOT / "examples/mita/DL_denoised/dose_055/signal_absent").resolve()
    assert {each.spacing_mm for each in sets} == {(0.664, 0.664)}


def test_changing_the_absent_images_keeps_their_area():
    images = {"absent": "a", "absent_area": {"center": [9, 9], "radius": 9}}
    target = {"center": [9, 9], "diameter": 3, "contrast": 1}
    spec = {"kind": "detectability", "sets": [images], "targets": [target], "margin": 1}
    changed = dp.load_spec(spec, {"sets.0.absent": "b", "margin_area": 0.1})
    assert (changed.sets[0].absent_area.radius, changed.margin) == (9, 0)


def test_a_hint_is_only_given_where_it_is_close():
    def message(key):
        with pytest.raises(dp.errors.SpecError) as refusal:
            dp.load_spec({"kind": "detectability", "sets": [{"absent": "a", key: 1}]})
        return str(refusal.value)

    assert "did you mean" not in message("denoiser")
    for slip, key in (("dsoe", "dose"), ("Absnet", "absent"), ("spacing", "spacing_mm")):
        assert f"did you mean '{key}'" in message(slip)


def test_a_message_names_its_set_once(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((9, 20, 20)))
    sets = [{"name": "original", "absent": tmp_path / "a.npy"}]
    target = {"center": [99, 9], "diameter": 3, "contrast": 1}
    with pytest.raises(dp.errors.InputError, match=r"^set 'original': target"):
        dp.run({"kind": "detectability", "sets": sets, "targets": [target]})
