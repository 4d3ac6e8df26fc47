"""Whatever can go wrong is found before the first trial, and only the stimuli lock a folder."""

import numpy as np
import pytest

import dprime as dp
from dprime.errors import FolderInUseError, InputError, PremiseError
from dprime.experiments.rating import RatingDesign
from support import SMALL_FORCED_CHOICE, SMALL_RATING, lesion_files, sit

pytestmark = pytest.mark.usefixtures("undrawn")

WINDOWS = {"levels": [40], "width": 100}
SIGNAL = {"diameter": 6, "contrast": 12}


def on_backgrounds(backgrounds, **presentation):
    keys = {"backgrounds": backgrounds, "presentation": presentation}
    return {"kind": "forced-choice", "seed": 1, "signal": {"diameters": [8, 16]}} | keys


def slices(rng):
    """A round phantom of 60 with noise of SD 10, in air."""
    inside = np.hypot(*(np.indices((160, 160)) - 79.5)) < 60
    return np.where(inside, 60, -1000) + rng.normal(0, 10, (20, 160, 160))


@pytest.mark.parametrize("gain", [None, 1])
@pytest.mark.parametrize("scan", ["water", "mercury/nps"])
def test_whole_ct_slices_show_their_noise_the_signal_and_the_cues(data, scan, gain):
    raw = {"raw_shape": [256, 256], "raw_dtype": "int16"} if scan == "water" else {}
    sitting = dp.Sitting(on_backgrounds({"path": data / scan} | raw, gain=gain), "A", None)
    design, stimulus = sitting.design, sitting.current()[1].stimulus
    near = design.fields(stimulus)[:, *design.backgrounds.center]
    noise_sd = {"water": 15.9, "mercury/nps": 15.7}[scan]
    assert near.mean() == pytest.approx(128, abs=1)
    assert near.std() == pytest.approx(noise_sd if gain else 790 / 32, rel=0.15)
    assert stimulus["amplitude"] / design.gain() > 3
    marks = design.marks(stimulus)
    assert all(marks[part.box].sum() >= 20 for part in design.parts(stimulus)[1:])


def test_a_stated_level_and_gain_give_the_greys_and_size_needs_no_centres(rng):
    images = slices(rng)
    spec = on_backgrounds({"path": images, "size": 48}, level=50, gain=0.5, cue_contrast=0)
    sitting = dp.Sitting(spec, "A", None)
    stimulus = sitting.current()[1].stimulus
    absent = sitting.design.fields(stimulus)[2 - stimulus["side"]]
    expected = 128 + (images[:, 56:104, 56:104] - 50) / 0.5
    assert np.abs(absent - expected).max(axis=(1, 2)).min() < 0.501


@pytest.mark.parametrize(
    ("presentation", "cause"),
    [({"gain": 50}, "invisible"), ({"gain": 0.02}, "clipped"), ({"level": -500}, "clipped")],
)
def test_a_signal_that_would_not_show_is_refused(tmp_path, rng, presentation, cause):
    with pytest.raises(PremiseError, match=f"would be {cause}"):
        dp.Sitting(on_backgrounds({"path": slices(rng)}, **presentation), "A", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ("NaN", "NaN"),
        ("sizes", "mixed sizes"),
        ("window", "invisible in every window"),
        ("observer", "too few for 60 channels|rank-deficient"),
        ("swapped", "swapped"),
    ],
)
def test_a_rating_study_that_could_not_be_analysed_does_not_begin(tmp_path, rng, slip, message):
    images = lesion_files(tmp_path, rng) | {"signal": SIGNAL}
    spec, present = (
        {"kind": "rating", "images": images, "windows": WINDOWS},
        np.load(images["present"]),
    )
    present[5, 0, 0] = np.nan if slip == "NaN" else 40
    np.save(images["present"], present[:, :-2] if slip == "sizes" else present)
    spec |= {
        "window": {"windows": WINDOWS | {"levels": [1040]}},
        "observer": {"observer": {"count": 60}},
        "swapped": {"images": images | {"absent": images["present"], "present": images["absent"]}},
    }.get(slip, {})
    with pytest.raises(InputError, match=message):
        dp.Sitting(spec, "A", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_analysis_itself_is_tried_first(tmp_path, rng):
    sets = [lesion_files(tmp_path, rng, n, name=str(n)) | {"name": str(n)} for n in (8, 10)]
    with pytest.raises(InputError, match="paired sets need the same numbers"):
        dp.Sitting({"kind": "image-choice", "sets": sets, "paired": True}, "A", tmp_path / "out")


def test_ratings_without_a_signal_are_analysed_and_it_can_be_added(tmp_path, rng):
    spec, out = (
        {"kind": "rating", "images": lesion_files(tmp_path, rng), "windows": WINDOWS},
        tmp_path / "out",
    )
    sit(dp.Sitting(spec, "A", out), lambda stimulus: 2 + 3 * stimulus["truth"])
    assert dp.run(spec, out=out).tables["model"]["status"].tolist() == ["lower bound"]
    free = {"images.signal": SIGNAL, "images.spacing_mm": 0.5, "zoom": 5, "instructions": "Look"}
    tables = dp.run(dp.load_spec(spec, free), out=out).tables
    assert tables["readers"]["area"].tolist() == [1]
    assert tables["model"]["area"].item() > 0.98
    assert dp.Sitting(dp.load_spec(spec, free), "B", out).design.spec.zoom == 5
    with pytest.raises(FolderInUseError, match=r"differs in: windows\.width"):
        dp.Sitting(dp.load_spec(spec, {"windows.width": 50}), "A", out)


def test_an_inserted_signal_does_lock_the_folder(tmp_path, rng):
    images = {"absent": lesion_files(tmp_path, rng)["absent"], "signal": SIGNAL}
    spec = {"kind": "rating", "images": images, "windows": WINDOWS}
    dp.Sitting(spec, "A", tmp_path).answer(0, 1)
    with pytest.raises(FolderInUseError, match=r"images\.signal\.contrast"):
        dp.Sitting(dp.load_spec(spec, {"images.signal.contrast": 9}), "A", tmp_path)


def test_a_folder_with_no_answers_takes_a_corrected_spec(tmp_path):
    stale = dp.Sitting(dp.load_spec(SMALL_FORCED_CHOICE, {"presentation.gain": 20}), "A", tmp_path)
    dp.Sitting(SMALL_RATING, "A", tmp_path)
    corrected = dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path)
    enlarged = dp.Sitting(SMALL_FORCED_CHOICE | {"zoom": 3}, "B", tmp_path)
    assert corrected.design.gain() == 32
    with pytest.raises(FolderInUseError, match=r"presentation\.gain"):
        stale.answer(0, 1)
    assert [each.answer(0, 1).recorded for each in (corrected, enlarged)] == [True, True]
    assert dp.run(SMALL_FORCED_CHOICE, out=tmp_path).tables["trials"]["zoom"].tolist() == [1, 3]


def test_later_runs_need_no_overwrite_and_a_wrong_folder_is_noticed(tmp_path):
    spec = SMALL_FORCED_CHOICE | {"simulated": [{"induced_noise": 1}]}
    assert dp.run(spec, out=tmp_path).summary[0].startswith("No person's answers")
    sitting = dp.Sitting(dp.load_spec(spec, {"procedure.trials": 5}), "A", tmp_path)
    for count in (2, 4):
        sit(sitting, lambda stimulus: 1, count)
        assert (
            dp.run(spec | {"procedure": {}}, out=tmp_path)
            .summary[0]
            .startswith(f"A has answered {count} of 20")
        )
    with pytest.raises(InputError, match="Give the --out that `dprime read` had"):
        dp.run(SMALL_FORCED_CHOICE, out=tmp_path / "mistyped")


def test_a_name_in_another_case_is_the_same_reader_and_each_is_told_where_they_are(tmp_path):
    first = dp.Sitting(SMALL_FORCED_CHOICE, "Ada L", tmp_path)
    assert first.status()[1].endswith("holds no answers yet, so this is a new experiment.")
    sit(first, lambda stimulus: 1, 3)
    again = dp.Sitting(SMALL_FORCED_CHOICE, "ada  l", tmp_path)
    assert again.status() == ["Ada L is resuming at trial 4 of 16, with about 1 minute to go."]
    assert np.array_equal(again.picture(3), first.picture(3))
    new, others = dp.Sitting(SMALL_FORCED_CHOICE, "Bo", tmp_path).status()
    assert new.startswith("Bo is a new reader")
    assert others == "Others in this folder: Ada L (3 of 16)."


def test_an_undone_answer_leaves_no_trace_in_any_sitting(tmp_path):
    spec = dp.load_spec(SMALL_FORCED_CHOICE, {"presentation.feedback": "practice", "seed": 1})
    own, other = (dp.Sitting(spec, "A", tmp_path) for _ in range(2))
    sit(own, lambda stimulus: stimulus["side"], 4)
    assert not own.undo()  # the practice gave feedback
    before = own.current()
    assert own.answer(4, 3 - before[1].stimulus["side"]).correct is None
    raised = other.current()[1].stimulus["amplitude"]
    assert [own.undo(), own.undo()] == [True, False]
    assert own.current() == before
    own.answer(4, before[1].stimulus["side"])
    assert other.current() == own.current()
    assert raised == pytest.approx(1.1 * own.current()[1].stimulus["amplitude"])
    other.answer(5, 1)
    assert not own.undo()  # another answer has followed


@pytest.mark.parametrize("own", [False, True])
def test_practice_with_feedback_shows_no_image_of_the_data(tmp_path, rng, own):
    windows = {"levels": [40 if own else 150], "width": 100}
    spec = SMALL_RATING | {"seed": 1, "windows": windows | {"practice_levels": windows["levels"]}}
    spec |= {"images": lesion_files(tmp_path, rng)} if own else {}
    for feedback in (True, False):
        design = RatingDesign(dp.load_spec(spec, {"feedback": feedback}))
        seen = {False: set(), True: set()}
        for step in design.script("A"):
            seen[step.practice].add(np.sort(design.picture(step.stimulus), axis=None).tobytes())
            assert (design.feedback(step, 1) is not None) == (feedback and step.practice)
        assert seen[True] & seen[False] == (set() if feedback else seen[True])
