import os
import socket

import pytest

import dprime as dp
from dprime.cli.examples import write_examples
from support import command


def test_info_and_the_environment():
    done = command("info", env=os.environ | {"DPRIME_THREADS": "7", "DPRIME_ISA": "baseline"})
    found = dict(map(str.strip, line.split(":")) for line in done.stdout.splitlines())
    assert (found["version"], found["threads"], found["instruction set"]) == (
        dp.__version__,
        "7",
        "baseline",
    )
    assert found["FFTW"].startswith("fftw-3.")
    assert command("--version").stdout == f"dprime {dp.__version__}\n"


def test_new_then_run_with_changes(tmp_path):
    (tmp_path / "mine.toml").write_text(command("new", "contrast-detail").stdout)
    changes = ["noise.shape=64", "signal.diameters=[8, 16]", "fields=32", "title=My <study>"]
    arguments = [
        "run",
        "mine.toml",
        "--seed",
        9,
        "--threads",
        1,
        *(f"--set={each}" for each in changes),
    ]
    done = command(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, "")
    result = dp.load(tmp_path / "results/mine")
    assert (result.seed, result.spec["fields"], result.spec["title"]) == (9, 32, "My <study>")
    assert "--overwrite" in command(*arguments, "--set=fields=33", cwd=tmp_path).stderr


def test_roc_with_other_column_names_and_hostile_labels(tmp_path, rng):
    rows = [
        f"{reader};{modality};{case};{('no', 'yes')[case % 2]};{rng.normal(case % 2)}".replace(
            ".", ","
        )
        for reader in ("=SUM(A1)", "<script>$\\frac$")
        for modality in ("@new", "old")
        for case in range(60)
    ]
    (tmp_path / "ratings.csv").write_text(
        "\n".join(["My study", "Who;Modality;Case;Truth;Score", *rows])
    )
    done = command(
        "roc",
        "ratings.csv",
        "--out",
        "out",
        "--reader",
        "who",
        "--rating",
        "score",
        "--reference",
        "old",
        "--margin",
        0.5,
        cwd=tmp_path,
    )
    assert done.stdout.startswith("Modality @new against old is non-inferior"), done.stderr
    assert "\n'@new,'=SUM(A1)," in (tmp_path / "out/readers.csv").read_text()
    assert "<script>" not in (tmp_path / "out/report.html").read_text()
    assert dp.load(tmp_path / "out").tables["readers"]["reader"][1] == "=SUM(A1)"
    assert (tmp_path / "out/roc.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "burgess-judy-2007", "--set", "feilds=3"], "did you mean 'fields'"),
        (["run", "burgess-judy-2007-readers"], "no trials to analyse yet"),
        (["new", "detectabilty"], "did you mean 'detectability'"),
        (["roc", "missing.csv", "--out", "out"], "missing.csv does not exist"),
        (["read", "burgess-judy-2007", "--reader", "A", "--out", "out"], "has no readers"),
    ],
)
def test_errors_have_no_traceback(tmp_path, arguments, message):
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr[:7]) == (1, "Error: ")
    assert message in done.stderr
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.long
def test_examples_never_replace_a_file_of_the_users(tmp_path):
    names = write_examples(tmp_path)
    assert write_examples(tmp_path) == names
    (tmp_path / "ratings.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"ratings\.csv exists"):
        write_examples(tmp_path)
    assert (tmp_path / "ratings.csv").read_text() == "mine"


@pytest.mark.long
def test_each_command_has_a_default_folder(tmp_path):
    assert command("examples", ".", cwd=tmp_path).returncode == 0
    (tmp_path / "trials.csv").write_text("amplitude,correct,total\n1,30,50\n2,40,50\n4,49,50\n")
    for name, file in (
        ("phantom", "phantom-may.nii"),
        ("roc", "ratings.csv"),
        ("threshold", "trials.csv"),
    ):
        done = command(name, file, cwd=tmp_path)
        assert (tmp_path / "results" / file.partition(".")[0] / "report.html").exists(), done.stderr


@pytest.mark.long
def test_a_busy_port_gets_a_plain_message():
    with socket.create_server(("127.0.0.1", 0)) as own:
        port = own.getsockname()[1]
        done = command("read", "two-minutes", "--preview", "--no-browser", "--port", port)
    assert done.stderr == f"Error: port {port} is in use; give another, or leave out --port\n"
