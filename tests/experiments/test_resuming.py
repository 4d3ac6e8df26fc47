"""A resumed experiment has the stimuli that it began with, whatever the statistics have become."""

import contextlib
import dataclasses
import json
import pickle
import shutil
import sqlite3

import numpy as np
import pytest

import dprime as dp
from dprime.errors import FolderInUseError
from dprime.evaluation.threshold import ModelThreshold
from dprime.experiments import choice
from dprime.experiments.forced_choice import ForcedChoiceDesign
from dprime.experiments.resuming import design_of, with_trials
from dprime.forced_choice import Staircase
from dprime.observers.linear import LinearModel
from support import ROOT, SMALL_FORCED_CHOICE, SMALL_RATING, lesion_files, sit

pytestmark = pytest.mark.usefixtures("undrawn")

READER = "scripted reader"
FORMAT_2 = [
    *("forced-choice", "constant", "power-law", "around-field"),
    *("image-choice", "rating", "simulated-rating"),
]


@pytest.fixture
def change_statistics(monkeypatch):
    """Each call moves every estimated threshold by a quarter."""

    def change():
        of_task = ModelThreshold.of_task

        def higher(*arguments, **options):
            earlier = of_task(*arguments, **options)
            return dataclasses.replace(earlier, threshold=1.25 * earlier.threshold)

        monkeypatch.setattr(ModelThreshold, "of_task", higher)

    return change


@pytest.fixture
def own_backgrounds(tmp_path, rng):
    return {
        "kind": "forced-choice",
        "seed": 1,
        "backgrounds": {"path": lesion_files(tmp_path, rng, count=60)["absent"]},
        "signal": {"diameters": [6, 9]},
        "procedure": {"trials": 6, "practice_blocks": 0, "data_blocks": 1},
    }


def stored_copy(tmp_path, name):
    return shutil.copytree(ROOT / "tests/stored" / name, tmp_path / "project")


def execute(folder, statement):
    with contextlib.closing(sqlite3.connect(folder / "trials.sqlite")) as link, link:
        return link.execute(statement).fetchall()


def amplitude(sitting):
    return sitting.current()[1].stimulus["amplitude"]


def pictures(sitting):
    """All of them, with the first field chosen in the trials that are left."""
    sit(sitting, lambda stimulus: 1)
    return [sitting.picture(number) for number in range(sitting.current()[0])]


@pytest.mark.parametrize("kind", ["staircase", "constant", "power-law", "image-choice"])
def test_other_code_between_two_sittings_changes_no_picture(
    tmp_path, rng, monkeypatch, change_statistics, own_backgrounds, kind
):
    spec = {
        "staircase": own_backgrounds,
        "constant": dp.load_spec(own_backgrounds, {"procedure.constant": [0.7, 1.4]}),
        "power-law": dp.load_spec(SMALL_FORCED_CHOICE, {"seed": 1, "noise.betas": [2, 3]}),
        "image-choice": {
            "kind": "image-choice",
            "seed": 1,
            "sets": [lesion_files(tmp_path, rng, name="choice")],
        },
    }[kind]
    expected = pictures(dp.Sitting(spec, "A", None))
    sit(dp.Sitting(spec, "A", tmp_path), lambda stimulus: 1, 3)

    change_statistics()
    monkeypatch.setattr(choice, "_GAIN_PER_SD", 0.05)
    response = LinearModel.response
    monkeypatch.setattr(  # this moves the exact thresholds, and the powers that match them
        LinearModel,
        "response",
        lambda self, source, k=1.0, **keys: response(self, source, k + 1, **keys),
    )
    assert not np.array_equal(dp.Sitting(spec, "A", None).picture(0), expected[0])
    for shown, wanted in zip(pictures(dp.Sitting(spec, "A", tmp_path)), expected, strict=True):
        np.testing.assert_array_equal(shown, wanted)


def test_the_analysis_and_its_workers_take_the_stored_scale(
    tmp_path, monkeypatch, change_statistics, own_backgrounds
):
    spec = own_backgrounds | {"simulated": [{"induced_noise": 1}]}
    sitting = dp.Sitting(spec, "A", tmp_path)
    sit(sitting, lambda stimulus: 1, 3)
    before = dp.run(spec, out=tmp_path).tables
    change_statistics()
    monkeypatch.setattr(choice, "_GAIN_PER_SD", 0.05)
    after = dp.run(spec, out=tmp_path).tables
    assert after["trials"].equals(before["trials"])
    np.testing.assert_allclose(
        after["thresholds"]["hotelling"], 1.25 * before["thresholds"]["hotelling"]
    )
    sent = pickle.loads(pickle.dumps(with_trials(dp.load_spec(spec), tmp_path)))
    assert design_of(sent).scale() == sitting.design.scale()


def test_a_staircase_that_would_now_move_otherwise_takes_no_answer(tmp_path, monkeypatch):
    sit(dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path), lambda stimulus: stimulus["side"], 6)
    stored = (tmp_path / "trials.sqlite").read_bytes()
    monkeypatch.setattr(Staircase, "_estimated_step", lambda self: 2)
    with pytest.raises(FolderInUseError, match="trial 4 of 'A' had amplitude = "):
        dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path)
    assert len(dp.run(SMALL_FORCED_CHOICE, out=tmp_path).tables["trials"]) == 6
    assert (tmp_path / "trials.sqlite").read_bytes() == stored


@pytest.mark.parametrize(("factor", "resumes"), [(1 + 1e-6, True), (1.001, False)])
def test_rounding_is_allowed_for_and_a_staircase_step_is_not(tmp_path, factor, resumes):
    sit(dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path), lambda stimulus: 1, 2)
    scaled = f"json_set(stimulus, '$.amplitude', {factor} * json_extract(stimulus, '$.amplitude'))"
    execute(tmp_path, f"UPDATE trials SET stimulus = {scaled}")
    with contextlib.nullcontext() if resumes else pytest.raises(FolderInUseError):
        assert dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path).answer(2, 1).recorded


def test_a_rating_of_another_case_is_noticed_in_an_open_sitting_too(tmp_path):
    first, second = (dp.Sitting(SMALL_RATING, "A", tmp_path) for _ in range(2))
    first.answer(0, 1)
    execute(tmp_path, "UPDATE trials SET stimulus = json_set(stimulus, '$.case', 99)")
    for _ in range(2):
        with pytest.raises(FolderInUseError, match="had case = 99"):
            second.answer(1, 1)
    assert execute(tmp_path, "SELECT count(*) FROM trials") == [(1,)]


def test_two_open_sittings_cannot_mix_their_units(tmp_path, change_statistics, own_backgrounds):
    stale = dp.Sitting(own_backgrounds, "A", tmp_path)
    change_statistics()
    assert dp.Sitting(own_backgrounds, "B", tmp_path).answer(0, 1).recorded
    with pytest.raises(FolderInUseError, match="differ in: units"):
        stale.answer(0, 1)


@pytest.mark.parametrize("name", FORMAT_2)
def test_an_experiment_of_format_2_goes_on_as_it_would_have(tmp_path, change_statistics, name):
    project = stored_copy(tmp_path, "format-2")
    expected = dict(np.load(project / f"{name}-pictures.npz"))
    for place, number in enumerate((12, 13, 14)):
        change_statistics()
        sitting = dp.Sitting(project / f"{name}.toml", READER, project / name)
        assert sitting.current()[0] == number
        for shown in (3, number):
            assert np.abs(sitting.picture(shown) - expected[str(shown)].astype(int)).max() <= 1
        if isinstance(sitting.design, ForcedChoiceDesign):
            assert amplitude(sitting) == pytest.approx(expected["amplitudes"][place], rel=1e-12)
        assert sitting.answer(number, int(expected["responses"][place])).recorded


@pytest.mark.parametrize("name", ["rating", "forced-choice", "uncentred", "practised"])
def test_an_experiment_of_format_1_goes_on_as_it_would_have(tmp_path, change_statistics, name):
    project = stored_copy(tmp_path, "format-1-kinds")
    expected = np.load(project / f"{name}-picture-12.npy").astype(int)
    for answered in (12, 13):  # the second sitting finds the database brought up to date
        change_statistics()
        sitting = dp.Sitting(project / f"{name}.toml", READER, project / name)
        assert np.abs(sitting.picture(12) - expected).max() <= 1
        assert sitting.current()[0] == answered
        assert sitting.answer(answered, 1).recorded


def test_a_new_reader_of_an_old_database_gets_the_units_of_the_others(tmp_path, change_statistics):
    project = stored_copy(tmp_path, "format-2")
    change_statistics()
    sitting, shown = dp.Sitting(project / "constant.toml", "B", project / "constant"), set()
    sit(sitting, lambda stimulus: shown.add(stimulus["amplitude"]) or 1, 3)
    query = f"SELECT stimulus FROM trials WHERE reader = '{READER}'"
    earlier = {json.loads(text)["amplitude"] for (text,) in execute(project / "constant", query)}
    assert sorted(shown) == pytest.approx(sorted(earlier), rel=1e-12)


def test_a_condition_that_nobody_has_begun_gets_todays_unit_and_keeps_it(
    tmp_path, change_statistics
):
    project = stored_copy(tmp_path, "format-2")
    spec, folder = project / "forced-choice.toml", project / "forced-choice"
    execute(folder, "DELETE FROM trials WHERE number >= 8")
    change_statistics()
    sitting = dp.Sitting(spec, READER, folder)
    todays = dp.Sitting(spec, READER, None).design.unit(0, 5.0)
    assert amplitude(sitting) == 1.5 * todays
    sitting.answer(8, sitting.current()[1].stimulus["side"])
    change_statistics()
    assert amplitude(dp.Sitting(spec, READER, folder)) == 1.5 * todays
    ((record,),) = execute(folder, "SELECT record FROM experiment")
    assert json.loads(record)["scale"] == {
        "gain": sitting.design.gain(),
        "level": None,
        "units": [todays, pytest.approx(28.921595796200727 / 1.5)],
        "powers": [1],
    }


@pytest.mark.parametrize("name", ["format-1-kinds", "format-2"])
def test_only_an_answer_writes_to_an_old_database(tmp_path, monkeypatch, name):
    project = stored_copy(tmp_path, name)
    spec, folder = project / "forced-choice.toml", project / "forced-choice"
    stored, connect = (folder / "trials.sqlite").read_bytes(), sqlite3.connect

    def read_only(path, *arguments, **options):
        return connect(f"file:{path}?mode=ro", *arguments, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    trials = dp.run(dp.load_spec(spec, {"database": folder / "trials.sqlite"})).tables["trials"]
    assert (~trials["simulated"]).sum() == 12
    assert dp.Sitting(spec, READER, folder).current()[0] == 12
    assert (folder / "trials.sqlite").read_bytes() == stored


@pytest.mark.parametrize("name", ["matlab", "series", "mirrored", "linked"])
def test_an_experiment_keeps_its_pictures_where_files_are_now_read_otherwise(tmp_path, name):
    """The series have UIDs against their names, two inversion times and a real-world mapping."""
    project = stored_copy(tmp_path, "format-2-reading")
    (project / "folder/link").symlink_to(project / "nifti")
    (project / "folder/preview.pgm").write_bytes(b"P5 1 1 255 x")
    assert dp.Sitting(project / f"{name}.toml", READER, project / name).answer(3, 1).recorded
    sitting = dp.Sitting(project / f"{name}.toml", READER, project / name)
    assert np.array_equal(pictures(sitting), np.load(project / f"{name}-pictures.npz")["arr_0"])


def test_a_stored_centre_keeps_its_place_in_a_matlab_stack(tmp_path):
    project = stored_copy(tmp_path, "format-2-reading")
    stored, again = dp.load(project / "detectability"), dp.run(project / "detectability/run.json")
    for result in (again, dp.run(again.record["spec"])):
        found = result.tables["detectability"]["d_prime"].item()
        assert found == pytest.approx(stored.tables["detectability"]["d_prime"].item(), rel=1e-6)
