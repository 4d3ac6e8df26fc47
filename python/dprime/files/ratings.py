"""Tables of ratings, in the layouts in which they are kept."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dprime._support import arguments as check
from dprime._support.arguments import Array
from dprime._support.messages import tidy
from dprime.errors import FileFormatError, InputError
from dprime.files import peers, tables
from dprime.files.columns import found_columns, plain_name, reader_columns
from dprime.files.tables import Header, TableOptions, column, refuse
from dprime.roc.table import DuplicateError, Table

COLUMNS = ("reader", "modality", "case", "cluster", "truth", "rating", "correct", "located")

_WORDS = (
    *("0 1", "no yes", "n y", "false true", "absent present", "normal abnormal"),
    *("benign malignant", "negative positive", "wrong right", "incorrect correct"),
)
_TRUTHS = {word: value for pair in _WORDS for value, word in enumerate(pair.split())}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "."}
_SUBJECTS = ("subject", "participant", "person", "animal")
_FEWEST_CLUSTERS = 3


def read_ratings(
    path: str | os.PathLike[str] | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    readers: Sequence[str] | str = (),
    present: object = None,
    ignore: Sequence[str] = (),
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Reads and checks a table of ratings, for `roc.mrmc`.

    Names stay text, and match whatever their letter case and spacing. Missing readings are left
    out.

    Parameters
    ----------
    path : str, path or DataFrame
        A CSV file, a workbook, or a file of iMRMC or RJafroc.
    columns : dict, optional
        The file's own name for any of reader, modality, case, cluster, truth, rating, correct and
        located.
    readers : str or sequence of str
        In a table with a column for each reader, their names, or a pattern such as "observer.*".
    present : str or number, optional
        The truth of the present cases, if it is not a usual word or 1.
    ignore : sequence of str
        Columns that mean nothing to the study.
    sheet : str, optional
        The workbook's sheet. The default is the one that has such a table.
    separator : str, optional
        The character between cells. The default is that of the header.
    decimal : {".", ","}, optional
        The decimal mark. By default it is found from the ratings.
    encoding : str
        The encoding of a text file.

    Returns
    -------
    DataFrame
        The columns reader, modality, case, truth and rating, indexed by the file's lines. Its
        `attrs["unused"]` lists the columns that were not used.

    Examples
    --------
    >>> import dprime as dp
    >>> import pandas as pd
    >>> table = pd.DataFrame({"Disease": ["no", "yes"], "Score": [1.5, 4]})
    >>> table.to_csv("ratings.csv", sep=";", decimal=",", index=False)
    >>> dp.read_ratings("ratings.csv")["rating"].tolist()
    [1.5, 4.0]
    """
    given = dict(columns or {})
    for name in given:
        check.choice("each key of columns", name, COLUMNS)
    check.choice("decimal", decimal, (None, ".", ","))
    source = path if isinstance(path, pd.DataFrame) else Path(path)
    patterns = tables.names_of([readers] if isinstance(readers, str) else readers)
    try:
        cells = _cells(source, _header(given, patterns), TableOptions(separator, encoding, sheet))
        layout = _Layout(
            cells.drop(columns=tables.names_of(ignore), errors="ignore"), given, patterns
        )
        return layout.table(present, decimal)
    except InputError as error:
        name = str(source) if isinstance(source, Path) else "the table"
        raise FileFormatError(f"{name}: {str(error).removeprefix(f'{name} ')}") from None


def _cells(source: Path | pd.DataFrame, header: Header, saved: TableOptions) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return tables.read_cells(source, header, saved)
    if source.suffix.lower() in tables.WORKBOOKS:
        theirs = peers.from_rjafroc(sheets := tables.read_sheets(source))
        return tables.from_sheets(sheets, header, saved.sheet) if theirs is None else theirs
    if peers.is_imrmc(text := tables.read_text(source, saved.encoding)):
        return peers.from_imrmc(text)
    return tables.from_text(text, header, saved.separator)


def _wide_columns(
    names: Sequence[str], found: Mapping[str, str], patterns: Sequence[str]
) -> list[str]:
    if not patterns:
        return [] if {"rating", "correct", "reader"} & set(found) else reader_columns(names)
    free = [name for name in names if name not in found.values()]
    matches = [
        [name for name in free if name == each or fnmatch.fnmatchcase(name, each)]
        for each in patterns
    ]
    return list(dict.fromkeys(name for own in matches for name in own)) if all(matches) else []


def _header(given: Mapping[str, str], patterns: Sequence[str]) -> Header:
    def fits(names: Sequence[str]) -> bool:
        found = found_columns(names, COLUMNS, given, strict=False)
        rated = "rating" in found or bool(_wide_columns(names, found, patterns))
        return ("truth" in found and rated) or ("correct" in found and len(found) > 1)

    truth, rating = (given.get(each, each) for each in ("truth", "rating"))
    wide = "; for a column for each reader, give --readers" * (not patterns)
    return Header(fits, f"{truth!r} and {' and '.join(map(repr, patterns or [rating]))}{wide}")


class _Layout:
    def __init__(
        self, cells: pd.DataFrame, given: Mapping[str, str], patterns: Sequence[str]
    ) -> None:
        names = list(cells.columns)
        roles = [
            each
            for each in COLUMNS
            if not (patterns and each in ("reader", "rating", "correct", "located"))
        ]
        found = found_columns(names, roles, given)
        wide = _wide_columns(names, found, patterns)
        self._trials = "correct" in given or not (wide or {"truth", "rating"} <= set(found))
        if self._trials and "correct" not in found:
            raise InputError(f"the columns {names} have no truth and rating; name them")
        for role in ("truth", "rating") if self._trials else ("correct",):
            found.pop(role, None)
        if found.get("case") == "id" and "case" not in given and column(cells, "id").is_unique:
            del found["case"]  # it may only number the rows
        self._own = pd.DataFrame({role: column(cells, name) for role, name in found.items()})
        self._others = cells.loc[:, [name not in (*found.values(), *wide) for name in names]]
        if "case" not in found:
            self._require_one_row_a_case()
            self._own["case"] = cells.index.astype(str)
        if wide:
            parts = [self._own.assign(reader=name, rating=column(cells, name)) for name in wide]
            self._own, self._others = pd.concat(parts), pd.concat([self._others] * len(wide))

    def _varying(self) -> list[str]:
        """The unused columns that sort the rows into groups."""
        counts = self._others.nunique()
        return [str(name) for name, count in counts.items() if 1 < count < len(self._others)]

    def _require_one_row_a_case(self) -> None:
        if any(
            self._own[role].str.casefold().nunique() > 1
            for role in ("reader", "modality")
            if role in self._own
        ):
            raise InputError(
                "there is no case column to match the readings by; name it with --case "
                "(columns.case)"
            )
        if names := self._varying():
            raise InputError(
                f"each row would count as a case of its own, but the columns {names} tell "
                "groups of rows apart. Name them with --reader, --modality and --case (columns), "
                "or give --ignore (ignore) for those that mean nothing"
            )

    def table(self, present: object, decimal: str | None) -> pd.DataFrame:
        answer = "correct" if self._trials else "rating"
        answers = map(str.casefold, np.asarray(self._own[answer]))
        kept = ~np.fromiter(map(_MISSING.__contains__, answers), bool)
        own, table = self._own[kept], pd.DataFrame(index=self._own.index[kept])
        for role in ("reader", "modality", "case", *{"cluster"} & set(own)):
            table[role] = as_names(own[role]) if role in own else "1"
        if self._trials:
            table["correct"] = truths(own["correct"], "correct")
        else:
            table["truth"] = truths(own["truth"], "truth", present)
            table["rating"] = _ratings(own["rating"], decimal)
            if "located" in own:
                table["located"] = truths(
                    own["located"].where(table["truth"].to_numpy() == 1, "0"), "located"
                )
        others = self._others[kept]
        try:
            checked = Table.of(table)
        except DuplicateError:
            self._explain_duplicates(table, others)
            raise
        if "cluster" not in table and (name := _cluster_column(others, checked.case)):
            table["cluster"] = as_names(column(others, name))
            others = others.drop(columns=name)
        table.attrs["unused"] = [name for name in others.columns if name]
        return table

    def _explain_duplicates(self, table: pd.DataFrame, others: pd.DataFrame) -> None:
        keys = table[["reader", "modality", "case"]].reset_index(drop=True)
        varying = others.loc[:, others.columns.isin(self._varying())].reset_index(drop=True)
        copies = pd.concat([keys, varying], axis=1).duplicated().sum()
        if copies < keys.duplicated().sum() / 2 and keys.duplicated().mean() > 0.2:
            raise InputError(
                f"many rows rate the same case, and the columns {list(varying)} tell them apart; "
                "name the right ones with --reader, --modality and --case (columns)"
            )


def _cluster_column(unused: pd.DataFrame, cases: Array) -> str | None:
    """The column that joins the cases of one subject. Any other that could is refused."""
    nesting = [str(name) for name, cells in unused.items() if name and _nests(cells, cases)]
    subjects = [name for name in nesting if plain_name(name) in _SUBJECTS]
    if nesting and len(subjects) != 1:
        raise InputError(
            f"the columns {nesting} sort the cases into groups. If a group's cases belong "
            "together, as one patient's lesions do, name that column with --cluster "
            "(columns.cluster). Otherwise give --ignore (ignore) for each"
        )
    return subjects[0] if subjects else None


def _nests(cells: pd.Series[str], cases: Array) -> bool:
    """Whether each case has one value, which some share. A measurement names no group."""
    codes, distinct = tables.by_distinct(cells, lambda names: names.str.casefold()).factorize()
    values = pd.Series(distinct)
    of_case = np.empty(cases.max() + 1, codes.dtype)
    of_case[cases] = codes
    sizes = np.bincount(of_case, minlength=len(values))[~values.isin(_MISSING)]
    return bool(
        _FEWEST_CLUSTERS <= len(sizes) < sizes.sum()
        and (of_case[cases] == codes).all()
        and not values.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    )


def as_names(cells: pd.Series[str]) -> pd.Series[str]:
    """Each name as it is first spelt, whatever its letter case."""
    spellings: dict[str, str] = {}

    def first_spelling(name: str) -> str | None:
        return spellings.setdefault(name.casefold(), name) or None

    return tables.by_distinct(cells, lambda names: names.map(first_spelling))


def _as_words(cells: pd.Series[str]) -> pd.Series[str]:
    return cells.str.casefold().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def are_truths(cells: pd.Series[str]) -> pd.Series[bool]:
    return tables.by_distinct(cells, lambda distinct: _as_words(distinct).isin(_TRUTHS))


def truths(cells: pd.Series[str], what: str, present: object = None) -> pd.Series[int]:
    if present is None:
        found = tables.by_distinct(cells, lambda distinct: _as_words(distinct).map(_TRUTHS))
        named = ", or name the truth of present cases with --present (present)" * (what == "truth")
        refuse(cells, found.isna(), what, f"write 0 or 1, or yes or no{named}")
        return found.astype(int)
    words, wanted = tables.by_distinct(cells, _as_words), tidy(str(present)).casefold()
    others = words[(words != wanted) & (words != "")]
    if not (words == wanted).any():
        raise InputError(f"present is {present!r}, and the truths are {list(cells.unique()[:8])}")
    absent = others.mode().iloc[0] if len(others) else wanted
    refuse(
        cells, ~words.isin([wanted, absent]), what, f"the truths must be {wanted!r} and {absent!r}"
    )
    return (words == wanted).astype(int)


def _ratings(cells: pd.Series[str], decimal: str | None) -> pd.Series[float]:
    """Numbers or, for calls, words such as yes and no."""
    if len(cells) and not cells.iloc[0][-1].isdigit() and cells.str.casefold().isin(_TRUTHS).all():
        return truths(cells, "the rating").astype(float)
    return tables.measures(cells, "the rating", decimal, ranks=True)
