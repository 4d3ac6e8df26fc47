import contextlib
import shutil
import sqlite3

import numpy as np
import pytest

import dprime as dp
from dprime.errors import FileFormatError, FolderInUseError
from dprime.experiments.rating import RatingDesign
from support import SMALL_FORCED_CHOICE, SMALL_RATING, simulated_chooser, sit


def test_a_sitting_goes_on_where_it_stopped_and_rebuilds_any_stimulus(tmp_path):
    first, pictures = dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path), []
    for number in range(7):
        pictures.append(first.picture(number))
        first.answer(number, 1 + number % 2)
    second = dp.Sitting(SMALL_FORCED_CHOICE, " A ", tmp_path)
    assert second.current() == first.current()
    assert np.array_equal([second.picture(number) for number in range(7)], pictures)
    assert [each.answer(7, 1).recorded for each in (first, second, first)] == [True, False, False]
    assert not first.answer(9, 1).recorded
    assert dp.Sitting(SMALL_FORCED_CHOICE, "B", tmp_path).current()[0] == 0
    with pytest.raises(ValueError, match="response is 3"):
        first.answer(8, 3)


@pytest.mark.parametrize("change", [{"signal.nu": 1}, {"procedure.trials": 5}, {"seed": 1}])
def test_a_changed_spec_cannot_be_mixed_into_trials(tmp_path, change):
    dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path).answer(0, 1)
    changed, key = dp.load_spec(SMALL_FORCED_CHOICE, change), next(iter(change)).split(".")[0]
    with pytest.raises(FolderInUseError, match=f"differs in: {key}"):
        dp.Sitting(changed, "B", tmp_path)
    with pytest.raises(FolderInUseError):
        dp.run(changed, out=tmp_path)
    with pytest.raises(FolderInUseError, match="kind"):
        dp.Sitting(SMALL_RATING, "A", tmp_path)
    assert dp.Sitting(SMALL_FORCED_CHOICE | {"title": "New"}, "A", tmp_path).current()[0] == 1


def test_a_newer_or_foreign_database_is_refused(tmp_path):
    dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "trials.sqlite")) as link:
        link.execute("PRAGMA user_version = 4")
    with pytest.raises(FileFormatError, match="newer than"):
        dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path)
    (tmp_path / "trials.sqlite").write_text("something else" * 20)
    with pytest.raises(FileFormatError, match="not a trial database"):
        dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path)


def test_fields_are_shifted_after_the_signal_and_mapped_to_grey(tmp_path):
    spec = SMALL_FORCED_CHOICE | {"presentation": {"cue_contrast": 0, "twin": True}}
    sitting = dp.Sitting(spec, "A", tmp_path)
    stimulus = sitting.current()[1].stimulus | {"side": 2, "amplitude": 900}
    unit = sitting.design.backgrounds.source(0).pair(sitting.design.seed, stimulus["fields"])
    field = unit[0] * np.sqrt(sitting.design.k(0))
    values = np.array([field, field + dp.signals.nodule(64, stimulus["diameter"], amplitude=900)])
    expected = np.clip(128 + (values - values.mean(axis=(1, 2), keepdims=True)) / 32, 0, 255)
    picture = sitting.design.picture(stimulus)
    assert np.abs([picture[-64:, :64], picture[-64:, -64:]] - expected).max() < 0.501


def test_readers_are_analysed_pooled_and_kept_as_text(tmp_path, rng):
    spec = dp.load_spec(
        SMALL_FORCED_CHOICE, {"seed": 4, "procedure": {"trials": 64, "practice_blocks": 0}}
    )
    names = ["=1+1", "<b>$x^$'; DROP TABLE trials; --"]
    for name in names:
        sitting = dp.Sitting(spec, name, tmp_path)
        unit = sitting.design.unit
        respond = simulated_chooser(rng, lambda shown, unit=unit: 1.5 * unit(0, shown["diameter"]))
        sit(sitting, respond, 3)
        dp.run(spec, out=tmp_path)  # an analysis at any time, which a later one replaces
        sit(sitting, respond)
    tables = dp.run(spec, out=tmp_path).tables
    pooled = tables["thresholds"].query("pooled")
    assert pooled["trials"].tolist() == [256, 256]
    assert pooled["efficiency_hotelling"].tolist() == pytest.approx([1 / 2.25] * 2, rel=0.4)
    np.testing.assert_allclose(pooled["hotelling_same_stimuli"], pooled["hotelling"], rtol=0.15)
    assert (len(tables["trials"]), len(tables["learning"]), len(tables["slopes"])) == (512, 4, 3)
    assert set(dp.load(tmp_path).tables["trials"]["reader"]) == set(names)
    assert "\n'=1+1," in (tmp_path / "trials.csv").read_text()
    assert "<b>" not in (tmp_path / "report.html").read_text()


def test_a_simulated_reader_has_the_efficiency_of_its_internal_noise():
    readers = [
        {"preset": "burgess-judy", "induced_noise": 1},
        {"kind": "ideal", "induced_noise": 3},
        {"function": lambda fields: fields[:, 28:36, 28:36].mean(axis=(1, 2)), "induced_noise": 1},
    ]
    changes = {
        "seed": 1,
        "simulated": readers,
        "procedure": {"trials": 1000, "intercept": 0},
        "signal.diameters": [12],
    }
    table = (
        dp.run(dp.load_spec(SMALL_FORCED_CHOICE, changes)).tables["thresholds"].set_index("reader")
    )
    assert table["simulated"].all()
    assert table.loc["hotelling (simulated)", "efficiency_hotelling"] == pytest.approx(
        0.5, rel=0.15
    )
    assert table.loc["ideal (simulated)", "efficiency_ideal"] == pytest.approx(0.25, rel=0.15)
    assert table.loc["function (simulated)", "efficiency_ideal"] < 0.25


def test_own_backgrounds_with_constant_stimuli_may_move_but_not_change(tmp_path):
    (project := tmp_path / "project").mkdir()
    np.save(project / "backgrounds.npy", 500 + dp.PowerLawNoise(2, 48).sample(400, seed=1))
    (project / "spec.toml").write_text(
        'kind = "forced-choice"\nseed = 1\nbackgrounds.path = "backgrounds.npy"\n'
        "signal.diameters = [8, 16]\n"
        "procedure = {constant = [1, 1.5, 2], trials = 300, practice_blocks = 0}\n"
        'simulated = [{preset = "burgess-judy", induced_noise = 1}]'
    )
    dp.Sitting(project / "spec.toml", "A", project / "out").answer(0, 1)
    moved = shutil.move(project, tmp_path / "moved")
    tables = dp.run(moved / "spec.toml", out=moved / "out").tables
    assert tables["thresholds"].query("simulated")[
        "efficiency_hotelling"
    ].tolist() == pytest.approx([0.5] * 2, rel=0.3)
    assert tables["trials"].query("simulated")["amplitude"].nunique() == 6
    np.save(moved / "backgrounds.npy", np.load(moved / "backgrounds.npy") + 1)
    with pytest.raises(FolderInUseError, match="backgrounds"):
        dp.Sitting(moved / "spec.toml", "A", moved / "out")


def test_the_papers_sets_their_order_and_their_orientations():
    spec = dp.load_spec("judy-swensson-1987-readers", {"seed": 1})
    practice, data = spec.sets[:16], spec.sets[16:]
    assert [each[0] for each in spec.sets] == [True] * 16 + [False] * 27
    assert {level for _, _, level in practice} == set(range(110, 216, 15))
    assert [name for _, name, _ in data[:24]] == ["sharp", "smooth"] * 12
    assert np.diff([abs(level - 162.5) for _, _, level in data]).min() >= 0
    steps = [step.stimulus for step in RatingDesign(spec).script("A") if step.block == 20]
    assert sorted(step["case"] for step in steps) == list(range(128))
    assert sum(step["truth"] for step in steps) == 62
    assert {step["orientation"] for step in steps} == set(range(8))


@pytest.mark.parametrize("orientation", range(8))
def test_the_ticks_point_at_the_site_that_is_rated(orientation):
    changes = {"seed": 1, "simulation.noise_sd": 1e-3}
    design = RatingDesign(dp.load_spec(SMALL_RATING, changes))
    for case, truth in enumerate(design.sites("sharp").truth):
        stimulus = {"filter": "sharp", "level": 150, "case": case, "orientation": orientation}
        row, column = np.argwhere(design.marks(stimulus)).mean(axis=0).astype(int)
        assert (design.picture(stimulus)[row, column] < 128) == truth


def test_simulated_raters_and_an_unfinished_set(tmp_path):
    readers = [{"name": name, "kind": "cross-correlator", "induced_noise": 1} for name in "abcd"]
    changes = {"seed": 2, "simulated": readers, "simulation.present": 400, "simulation.absent": 400}
    spec = dp.load_spec(SMALL_RATING, changes)
    sit(dp.Sitting(spec, "A", tmp_path), lambda stimulus: 1 + stimulus["truth"], 20)
    tables = dp.run(spec, out=tmp_path).tables
    panel = tables["panel"].merge(tables["model"], on=["filter", "level"], suffixes=("", "_model"))
    assert panel["simulated"].all()
    np.testing.assert_allclose(panel["d_a"], panel["snr_a"] / np.sqrt(2), rtol=0.06)
    assert (panel["gain"] > 0.3).all()
    assert (~tables["trials"]["simulated"]).sum() == 20


def test_rating_the_users_own_images(tmp_path, rng):
    np.save(tmp_path / "scan.npy", rng.normal(40, 10, (40, 30, 36)))
    images = {"absent": tmp_path / "scan.npy", "signal": {"diameter": 6, "contrast": 30}}
    spec = {
        "kind": "rating",
        "seed": 1,
        "images": images,
        "windows": {"levels": [50], "width": 100},
    }
    sitting = dp.Sitting(spec, "A", tmp_path / "out")
    sit(
        sitting,
        lambda stimulus: 6 if sitting.design.picture(stimulus)[21:25, 24:28].mean() > 140 else 1,
    )
    assert dp.run(spec, out=tmp_path / "out").tables["readers"]["area"].tolist() == [1]
