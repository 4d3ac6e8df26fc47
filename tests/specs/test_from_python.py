"""Arrays, tables and the user's own objects serve every study."""

import numpy as np
import pandas as pd
import pytest

import dprime as dp
from dprime.errors import FolderInUseError, SpecError
from support import SMALL_FORCED_CHOICE, SMALL_RATING, MeanDifference, assert_same_tables

DISK = dp.signals.disk(16, 5, amplitude=0.4)
TRUE = np.linalg.norm(DISK)
TARGET = {"center": [7.5, 7.5], "diameter": 5, "contrast": 0.4, "region": 16}


class Matched(dp.TemplateObserver):
    def template(self, signal):
        return signal


class Quadrants(dp.Observer):
    """Several responses, which Hotelling's weights combine."""

    def responses(self, regions, target):
        halves = np.array_split(regions * target.signal, 2, axis=1)
        parts = [part for half in halves for part in np.array_split(half, 2, axis=2)]
        return np.stack([part.sum(axis=(1, 2)) for part in parts], axis=1)


class Uniform:
    """A background without a spectrum: white, with unit variance."""

    shape = (32, 32)

    def sample(self, count, seed, start):
        draws = (np.random.default_rng([seed, start + i]) for i in range(count))
        return np.array([each.uniform(-(3**0.5), 3**0.5, self.shape) for each in draws])


def rings(shape, diameter, center):
    """A family of channels."""
    disks = [dp.signals.disk(shape, share * diameter, center=center) for share in (0.5, 1, 2)]
    return np.diff(disks, axis=0, prepend=0)


def informed(regions, target):
    return dp.correlate(regions, target.signal)


OWN = [Matched(), Quadrants(), informed, {"name": "rings", "channels": rings}]


@pytest.fixture
def images(rng):
    noise = rng.normal(size=(2, 400, 16, 16))
    return {"absent": noise[0], "present": noise[1] + DISK}


def detectability(images, **keys):
    return {"kind": "detectability", "seed": 1, "sets": [images], "targets": [TARGET]} | keys


def test_every_form_of_a_template_gives_the_same_d_prime(images):
    class Plain:
        def template(self, signal):
            return signal

    images |= {"region_mean": "seen"}
    expected = dp.evaluate(dp.NPW(), **images, signal=DISK).d_prime
    forms = [Matched(), Plain(), DISK, informed, lambda x, signal: dp.correlate(x, signal)]
    found = [dp.evaluate(each, **images, signal=DISK).d_prime for each in forms]
    assert found == pytest.approx([expected] * 5)
    assert dp.evaluate(DISK, **images).d_prime == pytest.approx(expected)
    white = dp.PowerLawNoise(0, 16, dc_factor=1)
    assert dp.predict(Matched(), signal=DISK, noise=white) == pytest.approx(TRUE)


def test_a_parameter_with_a_default_is_left_alone(images):
    found = dp.evaluate(lambda x, signal=-DISK: dp.correlate(x, signal), **images, signal=DISK)
    assert found.high < 0


@pytest.mark.parametrize(
    ("observer", "message"),
    [(dp.NPW, r"as in NPW\(\)"), ("npw", "give an Observer"), (dp.Observer(), "must define")],
)
def test_what_is_no_observer_is_named(images, observer, message):
    with pytest.raises(TypeError, match=message):
        dp.evaluate(observer, **images)


def test_an_estimator_is_cross_validated_on_copies(images):
    estimator, raised = MeanDifference(), {side: each + 1000 for side, each in images.items()}
    found, learnt = dp.evaluate(estimator, **raised), dp.evaluate(dp.NPW(), **images)
    assert found.d_prime == pytest.approx(learnt.d_prime, rel=0.01)
    assert not hasattr(estimator, "weights")
    null = dp.evaluate(estimator, absent=images["absent"][:50], present=images["absent"][50:100])
    assert null.low < 0 < null.high


def test_own_observers_in_detectability(images):
    built_in = [dp.Hotelling(rings(16, 5, None)), {"name": "one", "observer": DISK}]
    spec = detectability(images, observers=[*OWN, *built_in, MeanDifference()])
    table = dp.run(spec).tables["detectability"].set_index("observer")
    assert table["d_prime"]["rings"] == pytest.approx(table["d_prime"]["Hotelling"])
    fixed = table.drop("MeanDifference")
    assert ((fixed["low"] < TRUE) & (fixed["high"] > TRUE)).all()
    assert 0.6 * TRUE < table["d_prime"]["MeanDifference"] < TRUE


def test_a_function_is_told_each_target(images):
    seen = set()

    def network(regions, name, diameter):
        seen.add((name, diameter))
        return regions[:, 8, 8]

    dp.run(detectability(images, targets=[TARGET | {"diameter": [3, 5]}], observers=[network]))
    assert seen == {("3 px", 3), ("5 px", 5)}


def test_own_observers_in_an_own_background_in_contrast_detail(tmp_path):
    signal = {"profile": "disk", "diameters": [4, 8]}
    spec = {"kind": "contrast-detail", "seed": 1, "fields": 500, "signal": signal}
    result = dp.run(spec | {"noise": Uniform(), "observers": OWN}, out=tmp_path)
    table = result.tables["thresholds"]
    expected = table["diameter"].map(lambda d: 2 / np.linalg.norm(dp.signals.disk(32, d)))
    assert len(table) == 8
    np.testing.assert_allclose(table["threshold"], expected, rtol=0.1)
    assert (tmp_path / "contrast-detail.png").exists()


def test_a_background_with_a_spectrum_has_exact_values():
    noise = dp.RadialNoise(lambda f: 1 + 9 * f, 32)
    spec = {"kind": "contrast-detail", "fields": 0, "noise": noise, "signal": {"diameters": [8]}}
    ideal = dp.run(spec).tables["thresholds"].iloc[0]
    exact = dp.predict(dp.Ideal(noise), signal=dp.signals.nodule(32, 8), noise=noise)
    assert (ideal["observer"], ideal["threshold"]) == ("ideal", pytest.approx(2 / exact))


@pytest.mark.parametrize("observer", [*OWN, MeanDifference()])
def test_own_observers_behind_display_windows(images, observer):
    sites = images | {"signal": {"diameter": 5, "contrast": 0.4}}
    windows = {"levels": [0, 9], "width": 8, "map_widths": [8]}
    spec = {"kind": "display-window", "images": sites, "windows": windows, "observer": observer}
    wide, hidden = dp.run(spec, seed=1).tables["detectability"]["d_a"]
    assert 0.7 * TRUE < wide < 1.12 * TRUE
    assert hidden == pytest.approx(0, abs=0.01)


def test_own_observers_rate():
    changes = {"simulated": [*OWN, MeanDifference()], "observer": Matched(), "seed": 1}
    changes |= {"simulation.present": 60, "simulation.absent": 60, "windows.levels": [150]}
    tables = dp.run(dp.load_spec(SMALL_RATING, changes)).tables
    assert len(tables["readers"]) == 5
    assert (tables["readers"]["area"] > 0.8).all()
    assert "Matched" in set(tables["points"]["source"])


def test_own_observers_sit_forced_choice_in_an_own_background():
    procedure = {"trials": 400, "practice_blocks": 0, "data_blocks": 1, "intercept": 0}
    spec = SMALL_FORCED_CHOICE | {"noise": Uniform(), "procedure": procedure, "seed": 1}
    spec |= {"signal": {"profile": "disk", "diameters": [8]}, "simulated": [*OWN, MeanDifference()]}
    table = dp.run(spec).tables["thresholds"].set_index("reader")["threshold"]
    relative = table * np.linalg.norm(dp.signals.disk(32, 8)) / 2
    assert relative.drop("MeanDifference (simulated)").tolist() == pytest.approx([1] * 4, rel=0.2)
    assert 1 < relative["MeanDifference (simulated)"] < 1.8


def test_own_observers_in_a_measured_spectrum(rng):
    scan = rng.normal(0, 10, (40, 64, 128)) + dp.signals.disk(
        (64, 128), 24, amplitude=500, center=(31.5, 95.5)
    )
    spec = {
        "kind": "noise-resolution",
        "images": {"path": dp.Images(scan, (0.5, 0.5))},
        "noise": {"centers": [[31.5, 31.5]]},
        "inserts": [{"name": "rod", "center": [31.5, 95.5], "radius": 12}],
        "task": {"diameters_mm": [4], "contrast": 3, "observers": [Matched(), informed]},
    }
    found = dp.run(spec, seed=1).tables["detectability"].set_index("observer")["d_prime"]
    assert found["Matched"] == pytest.approx(found["npw"], rel=0.01)
    assert found["informed"] == pytest.approx(found["npw"], rel=0.05)


def test_a_display_object_equals_its_keys(images):
    keys = {"level": 1, "width": 2}
    assert_same_tables(
        *(dp.run(detectability(images, display=d)) for d in (keys, dp.Window(**keys)))
    )


@pytest.mark.usefixtures("undrawn")
def test_arrays_act_like_files_and_count_by_their_contents(images, tmp_path):
    for side, pixels in images.items():
        np.save(tmp_path / side, pixels)
    files = {side: tmp_path / f"{side}.npy" for side in images}
    first = dp.run(detectability(images), out=tmp_path / "out")
    assert_same_tables(first, dp.run(detectability(files)))
    assert_same_tables(first, dp.run(detectability(images), out=tmp_path / "out"))
    assert (tmp_path / "out/run.json").stat().st_size < 20_000
    with pytest.raises(FolderInUseError):
        dp.run(detectability(images | {"absent": images["absent"] + 1}), out=tmp_path / "out")
    with pytest.raises(SpecError, match=r"sets\.0\.absent: .*pass it from Python"):
        dp.run(tmp_path / "out")
    changes = {f"sets.0.{side}": pixels for side, pixels in images.items()}
    assert_same_tables(first, dp.run(dp.load_spec(tmp_path / "out", changes)))


def test_a_dataframe_acts_like_its_file(tmp_path, rng):
    modality, reader, case = np.indices((2, 3, 30)).reshape(3, -1)
    columns = {"Reader": reader, "modality": modality, "case": case, "truth": case % 2 == 1}
    table = pd.DataFrame(columns | {"score": rng.normal(case % 2)})
    table.to_csv(tmp_path / "ratings.csv", index=False)
    spec = {"kind": "roc", "columns": {"rating": "score"}}
    assert_same_tables(
        *(dp.run(spec | {"ratings": of}) for of in (table, tmp_path / "ratings.csv"))
    )


def test_an_experiment_with_an_own_background_resumes_with_it_alone(tmp_path):
    class Fainter(Uniform):
        def sample(self, count, seed, start):
            return super().sample(count, seed, start) / 2

    spec = SMALL_FORCED_CHOICE | {"backgrounds": Uniform()}
    dp.Sitting(spec, "A", tmp_path).answer(0, 1)
    assert dp.Sitting(spec | {"backgrounds": Uniform()}, "A", tmp_path).current()[0] == 1
    with pytest.raises(FolderInUseError, match="backgrounds"):
        dp.Sitting(spec | {"backgrounds": Fainter()}, "A", tmp_path)
    with pytest.raises(SpecError, match="pass it from Python"):
        dp.Sitting(SMALL_FORCED_CHOICE, "A", tmp_path)


def test_a_result_shows_its_findings_and_figures_in_a_notebook(images, tmp_path):
    result = dp.run(detectability(images, targets=[TARGET | {"name": "<b>mine"}]), out=tmp_path)
    page = result._repr_html_()
    assert ("&lt;b&gt;mine" in page, "<b>" in page) == (True, False)
    assert page.count("<img") == len(list(tmp_path.glob("*.png"))) > 1
    assert dp.load(tmp_path)._repr_html_() == page


def test_an_observer_that_works_in_place_spoils_nothing(images):
    class Normalising(dp.Observer):
        def responses(self, regions, target):
            regions /= 7
            target.signal[:] *= 3
            return dp.correlate(regions, target.signal)

    def scaling(regions, signal):
        signal /= 9
        return dp.correlate(regions, signal)

    absent = images["absent"].copy()
    spec = detectability({"absent": absent}, observers=[Normalising(), scaling, {"kind": "npw"}])
    found = dp.run(spec).tables["detectability"]["d_prime"]
    assert found.tolist() == pytest.approx([found[2]] * 3)
    assert found[2] == pytest.approx(TRUE, rel=0.1)
    assert np.array_equal(absent, images["absent"])


def test_a_function_that_asks_for_what_is_not_known_is_told_so(images):
    with pytest.raises(ValueError, match="target's signal, which is not known"):
        dp.evaluate(lambda regions, signal: regions[:, 0, 0], **images)
