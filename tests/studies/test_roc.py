import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dprime as dp
from dprime.cli.commands import app


def roc(data, tmp_path, name, *options):
    arguments = ["roc", data / "ratings" / name, "--out", tmp_path, *options]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return dp.load(tmp_path)


def test_the_main_table_is_a_papers_and_each_mean_has_its_own_count(data, tmp_path):
    result = roc(data, tmp_path, "vandyke.csv", "--size-for", 0.05)
    main, consensus = result.tables["modalities"], result.tables["consensus"]
    assert list(main) == [
        "modality",
        "area",
        "se",
        "df",
        "low",
        "high",
        "readers",
        "present",
        "absent",
    ]
    assert main.iloc[1][["area", "readers", "present"]].tolist() == pytest.approx(
        [0.9408, 5, 45], abs=1e-4
    )
    assert consensus["readers"].tolist() == [5, 4]
    under = [
        np.trapezoid(c["tpf"], c["fpf"]) for _, c in result.tables["curves"].groupby("modality")
    ]
    assert under == pytest.approx(main["area"].tolist(), abs=1e-3)
    assert any("4 readers and 361 cases" in sentence for sentence in result.summary)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("viper_split_plot.csv", [], "split plot"),
        (
            "viper_split_plot.csv",
            ["--rating=recall", "--endpoint=specificity"],
            "mean specificity of 20",
        ),
        ("kundel_nested.csv", [], "allowing for the number of comparisons"),
        ("lroc_ratings.csv", ["--algorithm=1"], "algorithm 1 against readers"),
        ("dlmo_two_alternative.csv", [], "not used: acceleration, length"),
        ("hanley1982.csv", [], "the area is 0.893 (0.816 to 0.940)"),
        ("vandyke.csv", ["--reverse-reader=2"], "There is no verdict"),
        ("as-saved/dfClassify20180627.csv", ["--case=targetID", "--cluster=roiID"], "38 clusters"),
    ],
)
@pytest.mark.usefixtures("undrawn")
def test_the_report_says_what_it_found(data, tmp_path, name, options, words):
    result = roc(data, tmp_path, name, *options)
    assert words in " ".join(result.summary)
    again = dp.run(tmp_path)
    pd.testing.assert_frame_equal(again.tables["modalities"], result.tables["modalities"])
