"""A user's text stays text in any spreadsheet, and comes back as it was."""

import csv
import io

import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

import dprime as dp
from dprime.storage import tables
from support import ROOT, assert_same_tables


@settings(max_examples=300)
@given(st.lists(st.text("x=+-@;,'\" \t\r\n", max_size=6), min_size=1, max_size=3))
@example(["x;=2+2;", "x\t=2+2", "x\n=2+2", 'x;"=2+2"', "x;'=2+2"])
def test_no_separator_makes_a_formula_and_the_text_comes_back(texts):
    table = pd.DataFrame({"first": texts, "number": 1.5, f"by;{texts[0]}": texts[::-1]})
    data = tables.to_csv(table)
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    pd.testing.assert_frame_equal(tables.from_csv(data, tables.column_types(table)), table)


def test_a_table_that_was_guarded_only_at_its_cells_starts_keeps_its_apostrophes():
    table = tables.from_csv(b"=by\r\nx;'=2\r\n'=a;'b\r\nx;=2\r\n", {"=by": "str"})
    assert table["=by"].tolist() == ["x;'=2", "=a;'b", "x;=2"]


def test_a_readers_name_is_guarded_in_a_result_folder(tmp_path, undrawn):
    ratings = pd.read_csv(ROOT / "tests/stored/format-1-kinds/ratings.csv")
    ratings["reader"] = ratings["reader"].astype(str) + ";=2+2;"
    result = dp.run({"kind": "roc", "ratings": ratings}, seed=1, out=tmp_path)
    assert ";'=2+2;" in (tmp_path / "readers.csv").read_text()
    assert_same_tables(dp.load(tmp_path), result)
