"""What would waste a sitting is refused before it, and guesses prove nothing after it."""

import numpy as np
import pytest
from scipy import ndimage

import dprime as dp
from dprime.experiments.database import Database, Trial
from support import SMALL_FORCED_CHOICE, SMALL_RATING, command, lesion_files

WINDOWS = {"levels": [40], "width": 100}
DISK = {"diameter": 6, "contrast": 12}


@pytest.fixture
def off_centre(tmp_path, rng):
    """The lesion is at row 20 and column 44."""
    disk, keys = np.hypot(*(np.indices((64, 64)) - np.reshape([20, 44], (2, 1, 1)))) < 3, {}
    for kind, added in (("absent", 0), ("present", 12 * disk)):
        keys[kind] = str(tmp_path / f"{kind}.npy")
        np.save(keys[kind], rng.normal(40, 10, (40, 64, 64)) + added)
    return keys


def experiment(kind, images):
    own = {"images": images, "windows": WINDOWS} if kind == "rating" else {"sets": [images]}
    return {"kind": kind, "seed": 1} | own


def sit(spec, reader, out, respond, zoom=None):
    """`respond` is given the best response, and gives the reader's."""
    sitting = dp.Sitting(spec, reader, out)
    while (now := sitting.current())[1]:
        sitting.answer(now[0], respond(sitting.design.best_response(now[1].stimulus)), zoom=zoom)


def mostly_right(rng, choices, share=0.7):
    return lambda best: best if rng.random() < share else int(rng.integers(1, choices + 1))


@pytest.mark.parametrize("kind", ["rating", "image-choice"])
@pytest.mark.parametrize(
    "place",
    [
        {"center": [44, 20], "size": 24, "signal": DISK},
        {"center": [44, 20], "size": 24},
        {"center": [20, 39], "size": 24, "signal": DISK},
        {"signal": DISK},
        {},
    ],
    ids=["swapped", "swapped, no signal", "just beside", "no centre", "nothing stated"],
)
def test_a_centre_with_no_lesion_is_refused_with_the_right_one(off_centre, tmp_path, kind, place):
    with pytest.raises(
        dp.errors.PremiseError, match=r"differ most at row (19|20|21), column 4[345]"
    ):
        dp.Sitting(experiment(kind, off_centre | place), "A", tmp_path / "out")
    right = off_centre | place | {"center": [20, 44], "size": 24}
    assert dp.Sitting(experiment(kind, right), "A", tmp_path / "out").current()[0] == 0


def test_one_set_may_lose_the_lesion_but_not_all(tmp_path, rng):
    kept, lost = (
        lesion_files(tmp_path, rng, contrast=contrast, name=name) | {"name": name, "signal": DISK}
        for name, contrast in (("kept", 12), ("lost", 0))
    )
    assert dp.Sitting({"kind": "image-choice", "sets": [lost, kept]}, "A", None).current()[1]
    with pytest.raises(dp.errors.PremiseError, match="no other place stands out"):
        dp.Sitting({"kind": "image-choice", "sets": [lost]}, "A", None)


@pytest.mark.parametrize("kind", ["rating", "image-choice"])
def test_the_example_is_the_images_own_lesion(off_centre, kind):
    stated = {"center": [20, 44], "size": 24, "signal": {"diameter": 12, "contrast": 3}}
    sitting = dp.Sitting(experiment(kind, off_centre | stated), "A", None)
    lesion = next(iter(sitting.design.example(sitting.current()[1].stimulus).values()))
    bright = lesion > (np.median(lesion) + lesion.max()) / 2
    assert bright.sum() == pytest.approx(25, abs=4)


@pytest.mark.filterwarnings("ignore:The input database has changed")
def test_a_stored_run_takes_new_readers_to_the_folder_that_is_named(tmp_path, rng):
    old, new = tmp_path / "old", tmp_path / "new"
    sit(SMALL_RATING, "Ada", old, mostly_right(rng, 6))
    dp.run(SMALL_RATING, out=old)
    sit(old / "run.json", "Bo", new, mostly_right(rng, 6))
    sit(old, "Cy", old, mostly_right(rng, 6))
    assert list(Database(old / "trials.sqlite").progress()) == ["Ada", "Cy"]
    assert dp.run(old / "run.json", out=new).tables["progress"]["reader"].tolist() == ["Bo"]
    again = dp.run(old / "run.json", out=tmp_path / "again")
    assert again.tables["progress"]["reader"].tolist() == ["Ada", "Cy"]


def test_the_terminal_names_the_database(serve, tmp_path):
    lines = serve(SMALL_RATING)[0].stdout
    said = [lines.readline() for _ in range(3)]
    assert str(tmp_path / "out/trials.sqlite") in said[-1]


def test_two_spellings_that_start_together_are_one_reader(tmp_path):
    first, second = (dp.Sitting(SMALL_RATING, name, tmp_path) for name in ("Ada", "ada"))
    step = second.current()[1]
    assert first.answer(0, 1).recorded
    late = Trial("ada", 0, step.block, step.practice, step.stimulus, 2)
    assert not Database(first.path).add(late, lambda record: record)
    assert not second.answer(0, 2).recorded
    assert second.answer(1, 2).recorded
    assert Database(first.path).progress() == {"Ada": 2}


def two_sets(tmp_path, rng, count):
    sets = [lesion_files(tmp_path, rng, count, contrast=3, name=n) | {"name": n} for n in "ab"]
    return {"kind": "image-choice", "seed": 2, "sets": sets, "every_set": {"signal": DISK}}


def test_guesses_give_no_verdict(tmp_path, rng):
    spec = two_sets(tmp_path, rng, 200) | {"margin": 0.3}
    sit(spec, "Ada", tmp_path / "guessed", mostly_right(rng, 2, share=0))
    result = dp.run(spec, out=tmp_path / "guessed")
    (pair,) = result.tables["differences"].to_dict("records")
    assert pair["verdict_low"] > -0.3
    assert (pair["verdict"], pair["status"]) == ("withheld", "at chance")
    assert any("Ada cannot be told from guesses" in each for each in result.summary)

    sit(spec, "Ada", tmp_path / "read", mostly_right(rng, 2))
    tables = dp.run(spec, out=tmp_path / "read").tables
    assert tables["differences"]["verdict"].tolist() == ["non-inferior"]
    trials = tables["trials"].query("not practice and set == 'a'")
    leads = trials["correct"].astype(int) - trials["model_correct"]
    own = tables["sets"].iloc[0]
    reach = 1.96 * leads.std() / len(leads) ** 0.5
    assert [own["lead"], own["lead_high"]] == pytest.approx(
        leads.mean() + np.array([0, reach]), 1e-3
    )
    assert own["model_correct"] == pytest.approx(tables["model"]["proportion_correct"][0], abs=0.08)


def test_the_model_sees_the_readers_zoom(tmp_path, rng):
    spec = two_sets(tmp_path, rng, 60)
    for key in ("absent", "present"):
        np.save(path := spec["sets"][1][key], ndimage.gaussian_filter(np.load(path), (0, 1, 1)))
    sit(spec, "Ada", tmp_path / "out", mostly_right(rng, 2), zoom=2)
    present, absent = (np.load(spec["sets"][1][key]) for key in ("present", "absent"))

    def d_prime(zoom):
        eye = dp.observers.EyeFilter(pixel_mm=zoom * dp.observers.EyeFilter.pixel_mm)
        signal = dp.signals.disk(32, 6, center=(15.5, 15.5))
        return dp.d_prime(dp.NPW(eye), present=present, absent=absent, signal=signal)

    read = dp.run(spec, out=tmp_path / "out").tables["model"]["d_prime"][1]
    unread = dp.run(spec | {"simulated": [{"kind": "npw"}]}).tables["model"]["d_prime"][1]
    assert [read, unread] == pytest.approx([d_prime(2), d_prime(4)], rel=1e-3)
    assert read != pytest.approx(d_prime(1), rel=0.01)


def test_a_backwards_or_guessing_rater_is_named(tmp_path, rng):
    spec = experiment("rating", lesion_files(tmp_path, rng, 40))
    right = mostly_right(rng, 6, share=0.5)
    readers = {"Ada": right, "Bo": lambda best: 7 - right(best), "Cy": mostly_right(rng, 6, 0)}
    for name, respond in readers.items():
        sit(spec, name, tmp_path / "out", respond)
    result = dp.run(spec, out=tmp_path / "out")
    assert result.tables["progress"]["status"].tolist() == ["ok", "reversed", "at chance"]
    assert result.tables["readers"]["reader"].tolist() == ["Ada", "Cy"]
    assert result.summary[1].startswith("Bo seems to have used the scale backwards")
    assert result.summary[2].endswith("The answers of Cy cannot be told from guesses.")
    assert "each reader, with intervals" in (tmp_path / "out/report.html").read_text("utf-8")


def test_an_efficiency_says_what_it_leaves_out_and_a_guesser_is_not_pooled(tmp_path, rng):
    procedure = {"trials": 60, "practice_blocks": 0, "data_blocks": 1, "constant": [1.5, 3]}
    spec = SMALL_FORCED_CHOICE | {"seed": 3, "procedure": procedure, "fit": "likelihood"}
    usual, number = mostly_right(rng, 2), iter(range(120))
    readers = {
        "Ada": lambda best: best if next(number) < 60 else usual(best),
        "Bo": usual,
        "Cy": mostly_right(rng, 2, share=0),
    }
    for name, respond in readers.items():
        sit(spec, name, tmp_path, respond)
    result = dp.run(spec, out=tmp_path)
    ada = result.tables["progress"].iloc[0]
    assert (ada["conditions"], ada["all_correct"], ada["efficiency_high"]) == (1, 1, np.inf)
    assert "leaves out 1 condition in which every answer was right" in result.summary[0]
    assert result.tables["thresholds"].query("pooled")["trials"].tolist() == [120, 120]
    assert result.summary[1].endswith("Cy cannot be told from guesses, and are not pooled.")


@pytest.mark.long
def test_the_examples_have_an_image_choice_that_runs(tmp_path):
    assert "choice.toml" in command("examples", tmp_path).stdout
    assert dp.Sitting(tmp_path / "choice.toml", "Ada", None).current()[1]
    done = command("run", "choice.toml", cwd=tmp_path)
    assert "set denoised against original" in done.stdout, done.stderr
