"""The files of iMRMC and RJafroc, as the cells of a long table."""

import re

import pandas as pd

from dprime.errors import InputError
from dprime.files.columns import plain_name
from dprime.files.tables import Header, Sheet, from_sheets, refuse, split_lines, tidied

_IMRMC_START = re.compile(r"(?im)^\s*BEGIN DATA:.*\n")


def is_imrmc(text: str) -> bool:
    return "data:" in text.lower() and bool(_IMRMC_START.search(text))  # the pattern alone is slow


def from_imrmc(text: str) -> pd.DataFrame:
    """Free text, and then reader, case, modality and score. Some rows give the truths."""
    data = _IMRMC_START.split(text, maxsplit=1)[-1]
    first_line = text[: len(text) - len(data)].count("\n") + 1
    lines, rows = split_lines(data, "," if "," in data else "\t", first_line)
    for line, row in zip(lines, rows, strict=True):
        if any(row) and (len(row) < 4 or any(map(str.strip, row[4:]))):
            raise InputError(
                f"line {line} has {len(row)} cells; give reader, case, modality and score"
            )
    names = ["reader", "case", "modality", "rating"]
    cells = tidied(pd.DataFrame([row[:4] for row in rows], pd.Index(lines, name="line"), names))
    is_truth = cells["reader"].str.casefold().isin(["truth", "-1"]) | (
        cells["modality"].str.casefold() == "truth"
    )
    return _with_truths(cells[~is_truth], cells["case"][is_truth], cells["rating"][is_truth])


def _with_truths(
    readings: pd.DataFrame, cases: "pd.Series[str]", truths: "pd.Series[str]"
) -> pd.DataFrame:
    keys = cases.str.casefold()
    refuse(cases, truths.groupby(keys).transform("nunique") > 1, "the case", "it has two truths")
    truth = readings["case"].str.casefold().map(dict(zip(keys, truths, strict=True)))
    refuse(readings["case"], truth.isna(), "the case", "no row gives its truth")
    return readings.assign(truth=truth)


def from_rjafroc(sheets: dict[str, Sheet]) -> pd.DataFrame | None:
    """None unless it has a sheet of truths, where lesion 0 is a normal case, and two of marks."""
    named = {name.strip().casefold(): name for name in sheets}
    marks = [
        named.get(first) or named.get(second) for first, second in (("fp", "nl"), ("tp", "ll"))
    ]
    if "truth" not in named or None in marks:
        return None

    def sheet(name: str | None) -> pd.DataFrame:
        header = Header(lambda names: "case" in map(plain_name, names), "CaseID")
        cells = from_sheets(sheets, header, name)
        cells = cells.rename(
            columns=lambda own: "rating" if own.endswith("rating") else plain_name(own)
        )
        return cells.set_axis([f"{line} of sheet {name}" for line in cells.index])

    truths, parts = sheet(named["truth"]), list(map(sheet, marks))
    columns = ["reader", "modality", "case", "rating"]
    if "lesion" not in truths or not all(set(columns) <= set(each) for each in parts):
        raise InputError(
            "RJafroc's sheets need CaseID and LesionID, and ReaderID, ModalityID and a rating"
        )
    lesioned = truths["lesion"] != "0"
    paradigm = " ".join(truths.get("paradigm", ())).upper()
    found = _with_truths(
        pd.concat(each[columns] for each in parts), truths["case"], lesioned.astype(int).astype(str)
    )
    on_lesions = found["truth"].iloc[: len(parts[0])] == "1"
    if (
        "FROC" in paradigm
        or "LROC" in paradigm
        or truths[["case", "lesion"]].drop_duplicates()["case"].duplicated().any()
        or on_lesions.any()
    ):
        raise InputError(
            "this is a free-response or localisation study; only RJafroc's ROC files are read"
        )
    marked = found.iloc[len(parts[0]) :]
    refuse(marked["case"], marked["truth"] == "0", "the case", "it has no lesion to rate")
    return found
