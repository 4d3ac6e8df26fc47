import numpy as np
import pytest
from scipy import ndimage

import dprime as dp
from dprime.errors import InputError, SpecError
from support import sit

pytestmark = pytest.mark.usefixtures("undrawn")

DISK = dp.signals.disk(24, 6)


def study(rng, d_primes, count, **keys):
    """Sets whose ideal d' is known, each at a level of its own."""
    sets = []
    for index, (name, d_prime) in enumerate(d_primes.items()):
        absent, present = (rng.normal(500 * index, 10, (n, 24, 24)) for n in count)
        signal = 10 * d_prime * DISK / np.linalg.norm(DISK - DISK.mean())
        sets.append({"name": name, "absent": absent, "present": present + signal})
    common = {"every_set": {"signal": {"diameter": 6}}, "observer": {"kind": "npw"}}
    return {"kind": "image-choice", "seed": 1, "sets": sets} | common | keys


@pytest.mark.parametrize("alternatives", [2, 4, 6])
def test_each_trial_has_one_present_image_and_no_image_comes_twice(rng, alternatives):
    spec = study(rng, {"a": 12, "b": 12}, (60, 40), alternatives=alternatives)
    design, seen = dp.Sitting(spec, "A", None).design, []
    steps = list(design.script("A"))
    for step in steps:
        picture = design.picture(step.stimulus)
        fields = np.array([picture[part.box] for part in design.parts(step.stimulus)[1:]])
        assert dp.correlate(fields, DISK).argmax() + 1 == step.stimulus["side"]
        assert fields.mean(axis=(1, 2)) == pytest.approx([128] * alternatives, abs=1)
        seen += [field.tobytes() for field in fields]
    assert len(set(seen)) == len(seen) == 2 * alternatives * min(40, 60 // (alternatives - 1))
    assert len({step.stimulus["side"] for step in steps}) == alternatives
    assert [step.stimulus for step in design.script("B")] != [step.stimulus for step in steps]


def test_a_scripted_reader_finds_the_known_loss(tmp_path, rng):
    spec = study(rng, {"plain": 2, "harmed": 1}, (900, 300), alternatives=4, margin=0.05)
    spec["simulated"] = [{"kind": "npw", "induced_noise": 1}]
    sitting = dp.Sitting(spec, "scripted", tmp_path)
    sit(sitting, lambda shown: 1 + int(dp.correlate(sitting.design.fields(shown), DISK).argmax()))
    result = dp.run(spec, out=tmp_path)
    sets = result.tables["sets"]
    truths = [
        *dp.roc.proportion_correct([2, 1], 4),
        *dp.roc.proportion_correct([2**0.5, 0.5**0.5], 4),
    ]
    assert sets["proportion_correct"].tolist() == pytest.approx(truths, abs=0.07)
    assert result.tables["model"]["d_prime"].tolist() == pytest.approx([2, 1], abs=0.2)
    assert result.summary[0].startswith("Set harmed against plain is inferior, at a margin of 0.05")
    assert result.tables["readers"]["trials"].tolist() == [290] * 4


def test_a_smoother_set_looks_smoother_and_half_finished_readers_give_no_verdict(tmp_path, rng):
    spec = study(rng, {"plain": 4}, (20, 20), paired=True)
    blurred = {
        k: ndimage.uniform_filter(spec["sets"][0][k], (1, 3, 3)) for k in ("absent", "present")
    }
    spec["sets"].append({"name": "blurred"} | blurred)
    sitting = dp.Sitting(spec, "A", tmp_path)
    plain, smooth = (
        sitting.design.fields({"set": n, "case": 3, "side": 1}) for n in ("plain", "blurred")
    )
    assert smooth.std() < 0.6 * plain.std()
    for count in (1, 30):
        sit(sitting, lambda shown: 1, count)
        result = dp.run(spec, out=tmp_path)
        assert "differences" not in result.tables
        assert result.summary[0].startswith("No person has finished yet")


def test_slips_are_explained(rng):
    with pytest.raises(InputError, match="make 2 trials of 4"):
        dp.Sitting(study(rng, {"a": 3}, (8, 8), alternatives=4), "A", None)
    with pytest.raises(SpecError, match='kind = "image-choice"'):
        dp.load_spec({"kind": "forced-choice", "images": {"absent": "a", "present": "b"}})
