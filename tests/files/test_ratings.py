import io
import re
import zipfile

import openpyxl
import pandas as pd
import pytest

import dprime as dp
from dprime.errors import FileFormatError
from dprime.files import tables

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
        CLEAN.replace(",0,", ",normal,").replace(",1,", ",Abnormal,"),
        CLEAN.replace(",0,", ",benign,").replace(",1,", ",malignant,"),
        CLEAN.replace(",0,", ",Negative,").replace(",1,", ",positive,"),
        CLEAN.replace("reader,modality,case", "readerID,Treatment,case_id").replace(
            "rating", "Score"
        ),
        CLEAN.replace(",", "|"),
        SEMICOLONS.replace("reader", "size, mm;reader").replace("Zo", "3;Zo").replace("Bo", "3;Bo"),
        CLEAN + "Bo,CT,008,0,\nBo,CT,009,1,NA\n",
        '"reader" "modality" "case" "truth" "rating"\n'
        + "".join(f'"{n}" {row.replace(",", " ")}\n' for n, row in enumerate(CLEAN.split()[1:])),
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
        (CLEAN.replace("NA,1,3", "NA,0,3"), "case NA has one truth in row 3 and another in row 5"),
        (CLEAN.replace(",3\n", ",high\n"), "row 5: the rating is 'high'"),
        (CLEAN.replace("Zoë,CT,007", '"Zoë,CT,007'), "line 2: a quote is not closed"),
        (
            CLEAN.replace("reader,", "observer,rater,"),
            "'observer' or 'rater'; name it with --reader",
        ),
        ("case,truth,rating\n1,0,0,5\n2,1,1,5\n", "line 2 has 4 cells"),
        (CLEAN.replace("Bo,CT,NA", ",CT,NA"), "row 5 has no reader"),
        (CLEAN.replace(",1,3", ",maybe,3"), "row 5: truth is 'maybe'"),
        (CLEAN.replace("4.25", "4,25"), "line 3"),
        (CLEAN.replace("rating", "result"), "no line names the columns"),
        (CLEAN.replace("case", "number"), "no case column"),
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


def test_any_pair_of_truths_with_the_present_one_named(tmp_path):
    text = CLEAN.replace(",0,", ",Good,").replace(",1,", ",Poor,")
    with pytest.raises(FileFormatError, match=r"truth is 'Good'.*--present"):
        read(tmp_path, text)
    assert read(tmp_path, text, present="poor")["truth"].tolist() == [0, 1, 0, 1]
    with pytest.raises(FileFormatError, match="row 6: truth is 'Fair'"):
        read(tmp_path, text + "Bo,CT,3,Fair,2\n", present="Poor")


def test_a_column_for_each_reader(tmp_path):
    clean = read(tmp_path, CLEAN.replace("Zoë", "reader 1").replace("Bo", "reader 2"))
    wide = "modality,case,truth,Reader 1,Reader 2\nCT,007,0,1.5,2\nCT,NA,1,4.25,3\n"
    pd.testing.assert_frame_equal(read(tmp_path, wide), clean)
    named = wide.replace("Reader 1", "Ann").replace("Reader 2", "Bo")
    with pytest.raises(FileFormatError, match="give --readers"):
        read(tmp_path, named)
    assert read(tmp_path, named, readers=["Ann", "Bo"])["rating"].equals(clean["rating"])


@pytest.fixture
def vandyke(data):
    return pd.read_csv(data / "ratings/vandyke.csv")


def test_rows_are_not_pooled_while_an_unused_column_tells_them_apart(vandyke):
    for names, message in (
        ({"reader": "who", "modality": "how", "case": "what"}, r"\['who', 'how', 'what'\] tell"),
        ({"modality": "how"}, r"\['how'\] tell them apart"),
    ):
        with pytest.raises(FileFormatError, match=message):
            dp.read_ratings(vandyke.rename(columns=names))
    numbered = vandyke.set_axis(["who", "how", "what", "truth", "rating"], axis=1).assign(
        id=range(1140)
    )
    with pytest.raises(FileFormatError, match="tell groups of rows apart"):
        dp.read_ratings(numbered)
    single = vandyke.query("reader == modality == 1").drop(columns="case").assign(sex=[0, 1] * 57)
    assert len(dp.read_ratings(single, ignore=["Sex"])) == 114


def test_van_dykes_ratings_as_each_program_keeps_them(data, vandyke, tmp_path):
    vandyke.rename(columns=lambda name: name + "ID" * (name not in ("truth", "rating"))).to_csv(
        tmp_path / "ids.csv"
    )
    with pd.ExcelWriter(tmp_path / "plain.xlsx") as book:
        pd.DataFrame({"Notes": ["truth and rating"]}).to_excel(book, sheet_name="Notes")
        vandyke.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    truths = vandyke.drop_duplicates("case").assign(
        reader=-1, modality=0, rating=lambda t: t["truth"]
    )
    rows = pd.concat([truths, vandyke])[["reader", "case", "modality", "rating"]]
    (tmp_path / "a.imrmc").write_text(
        "N0: 69\nBEGIN DATA:\n" + rows.to_csv(header=False, index=False)
    )
    theirs = data / "ratings/as-saved"
    for path in (*tmp_path.iterdir(), theirs / "RocData.csv", theirs / "Roc.xlsx"):
        assert dp.roc.mrmc(dp.read_ratings(path)).f == pytest.approx(4.456, abs=5e-4), path


def test_imrmcs_own_file_and_the_pathologists_calls(data):
    theirs = data / "ratings/as-saved"
    rows = pd.read_csv(
        theirs / "input.imrmc", skiprows=3, names=["reader", "case", "modality", "rating"]
    )
    table, rated = dp.read_ratings(theirs / "input.imrmc"), rows[rows["reader"] != "truth"]
    assert table["rating"].tolist() == rated["rating"].tolist()
    assert table["truth"].tolist() == rated["case"].str.startswith("pos").tolist()
    with pytest.raises(FileFormatError, match="--case"):
        dp.read_ratings(theirs / "dfClassify20180627.csv")
    calls = dp.read_ratings(
        theirs / "dfClassify20180627.csv", columns={"case": "targetID", "cluster": "roiID"}
    )
    wide = pd.read_csv(theirs / "dfClassify20180627.csv").filter(like="observer")
    assert (len(calls), calls["rating"].sum()) == (wide.count().sum(), wide.sum().sum())
    assert "38 clusters" in dp.roc.mrmc(calls, endpoint="sensitivity").design


def test_a_workbook_that_is_ambiguous_or_not_worked_out(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("June")):
        for row in (["case", "truth", "rating"], [1, False, 1.0], [2, True, 2.5]):
            sheet.append(row)
    book["June"]["C3"] = "=C2+1"
    book.save(path := tmp_path / "a.xlsx")
    assert dp.read_ratings(path, sheet="sheet")["rating"].tolist() == [1, 2.5]
    for sheet, message in ((None, "choose with --sheet"), ("June", "row 3: the rating is '=C2")):
        with pytest.raises(FileFormatError, match=message):
            dp.read_ratings(path, sheet=sheet)


def test_a_formula_that_gives_empty_text_is_a_missing_reading(tmp_path):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["case", "truth", "rating"], [1, 0, 1], [2, 1, '=""'], [3, 1, "=1+2"]):
        book.active.append(row)
    book.save(stream)
    with zipfile.ZipFile(stream) as saved, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as worked_out:
        for name in saved.namelist():  # as Excel stores the two results
            text = re.sub(
                r'><f>""</f><v ?/?>(</v>)?', ' t="str"><f>""</f><v></v>', saved.read(name).decode()
            )
            worked_out.writestr(name, re.sub(r"2</f><v ?/?>(</v>)?", "2</f><v>3</v>", text))
    (tmp_path / "a.csv").write_text("case,truth,rating\n1,0,1\n2,1,\n3,1,3\n")
    pd.testing.assert_frame_equal(*(dp.read_ratings(tmp_path / n) for n in ("a.xlsx", "a.csv")))


@pytest.mark.parametrize("separator", ",;\t|")
def test_pandas_splits_a_table_as_the_csv_module_does(rng, separator):
    pieces = ["a", "1", " ", '"', '""', '"b"', "é", "\t", "\\", "#", "\n", "\n", *separator * 4]
    compared = 0
    for _ in range(300):
        text = f"x{separator}y{separator}x\n" + "".join(rng.choice(pieces, rng.integers(14)))
        if (cells := tables._regular_table(text, separator, 3)) is not None:
            expected = tables._framed(*tables.split_lines(text, separator, 3))
            pd.testing.assert_frame_equal(cells, expected, check_index_type=len(cells) > 0)
            compared += 1
    assert compared > 100


@pytest.mark.parametrize("rating", ["1_0", "\N{ARABIC-INDIC DIGIT THREE}", "1e", "1,23,4", "inf"])
def test_a_rating_that_is_no_plain_number_is_named_with_its_line(tmp_path, rating):
    with pytest.raises(FileFormatError, match=f"row 6: the rating is '{rating}'"):
        read(tmp_path, SEMICOLONS.replace("1;3", f"1;{rating}").replace("25\n", "25\n\n"))
