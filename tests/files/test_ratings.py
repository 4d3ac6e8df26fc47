import pandas as pd
import pytest

import dprime as dp
from dprime.errors import FileFormatError

CLEAN = """reader,modality,case,truth,rating
Zoë,CT,007,0,1.5
Zoë,CT,NA,1,4.25
Bo,CT,007,0,2
Bo,CT,NA,1,3
"""
SEMICOLONS = CLEAN.replace(",", ";")


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "ratings.csv").write_bytes(text.encode(encoding))
    return dp.read_ratings(tmp_path / "ratings.csv", **options).reset_index(drop=True)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace("1.5", '"1,5"').replace("4.25", '"4,25"'),
        "\ufeff" + CLEAN.replace("reader,modality,case,truth", "Reader,MODALITY,Case,Truth"),
        CLEAN.replace(",", " , ").replace("\n", " \n"),
        CLEAN.replace(",", " | "),
        CLEAN.replace("\nBo,CT,007", "\n\n,,,,\nBo,CT,007") + "\n\n",
        "Truth and rating of cases, 2026\n\n" + SEMICOLONS,
        "Study 4,,,,\n,,,,\n" + CLEAN,
        CLEAN.replace(",0,", ",No,").replace(",1,", ",YES,"),
        CLEAN.replace(",0,", ",absent,").replace(",1,", ",Present,"),
        CLEAN.replace("Bo,CT,NA", "BO,ct,na"),
        CLEAN.replace("Zoë,CT,NA", "Zoe\u0308,CT,NA"),
        "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_table(tmp_path, text):
    expected = {
        "reader": ["Zoë", "Zoë", "Bo", "Bo"],
        "modality": ["CT"] * 4,
        "case": ["007", "NA"] * 2,
        "truth": [0, 1] * 2,
        "rating": [1.5, 4.25, 2, 3],
    }
    assert read(tmp_path, text).to_dict("list") == expected


def test_options_name_other_columns_and_encodings(tmp_path):
    other = CLEAN.replace("truth,rating", "Lesion there?,Score (1-5)")
    found = read(tmp_path, other, columns={"truth": "lesion there?", "rating": "Score (1-5)"})
    pd.testing.assert_frame_equal(found, read(tmp_path, CLEAN))
    with pytest.raises(FileFormatError, match="give its encoding"):
        read(tmp_path, CLEAN, "cp1252")
    pd.testing.assert_frame_equal(
        dp.read_ratings(tmp_path / "ratings.csv", encoding="cp1252").reset_index(drop=True), found
    )


def test_truth_and_rating_are_enough(tmp_path):
    assert read(tmp_path, "truth,rating\n0,1\n1,2\n1,2\n")["case"].is_unique


def test_a_comma_that_could_mark_thousands_needs_the_option(tmp_path):
    text = "truth;rating\n0;1,234\n1;900\n"
    with pytest.raises(FileFormatError, match=r"row 2: .*decimals or thousands"):
        read(tmp_path, text)
    assert [read(tmp_path, text, decimal=mark)["rating"][0] for mark in ".,"] == [1234, 1.234]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n" + CLEAN + "Bo,CT,NA,1,5\n", "rows 6 and 7 are duplicates"),
        (CLEAN.replace("Bo,CT,NA,1,3\n", ""), "case NA by reader Bo in modality CT is missing"),
        (CLEAN.replace("NA,1,3", "NA,0,3"), "case NA has one truth in row 3 and another in row 5"),
        (CLEAN.replace(",0,", ",1,"), "from case 007 on, is present"),
        (CLEAN.replace(",3\n", ",\n"), "row 5: .*missing"),
        (CLEAN.replace("Bo,CT,NA", ",CT,NA"), "row 5 has no reader"),
        (CLEAN.replace(",1,3", ",maybe,3"), "row 5: truth is 'maybe'"),
        (CLEAN.replace("4.25", "4,25"), "line 3"),
        (CLEAN.replace("rating", "score"), "no line names the columns"),
        (CLEAN.replace("case", "id"), "no case column"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "no line names"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, text, message):
    with pytest.raises(FileFormatError, match=message):
        read(tmp_path, text)


def test_numbers_are_read_to_the_last_bit(tmp_path):
    (tmp_path / "a.csv").write_text("truth,rating\n0,0.9999999999999999\n0,0.1\n1,1\n1,2\n")
    assert dp.read_ratings(tmp_path / "a.csv")["rating"].tolist() == [1 - 2**-53, 0.1, 1, 2]
