"""Each reader's ROC analysis, each modality's panel, and the comparison of modalities."""

import dataclasses
from collections.abc import Sequence

import pandas as pd

from dprime import roc
from dprime._messages import suggestion
from dprime.errors import InputError
from dprime.files.ratings import read_ratings
from dprime.specs.kinds.roc import RocSpec
from dprime.specs.sources import opened
from dprime.studies.roc.rows import panel_row, point_rows, reader_rows
from dprime.studies.study import Findings, Row, Study, tables_of


class Roc(Study[RocSpec]):
    """There are no pixels, and so no pieces worth sharing out."""

    def _readings(self) -> roc.Readings:
        spec = self.spec
        table = read_ratings(
            opened(spec.ratings),
            columns=spec.columns.model_dump(exclude_none=True),
            separator=spec.separator,
            decimal=spec.decimal,
            encoding=spec.encoding,
        )
        readings = roc.Readings.from_table(table)
        if spec.reference is None:
            return readings
        names = readings.modalities
        order = sorted(
            range(len(names)), key=lambda i: names[i].casefold() != str(spec.reference).casefold()
        )
        if names[order[0]].casefold() != spec.reference.casefold():
            raise InputError(
                f"reference is {spec.reference!r}; {suggestion(spec.reference, names)}"
            )
        return dataclasses.replace(
            readings,
            modalities=[names[i] for i in order],
            present=readings.present[order],
            absent=readings.absent[order],
        )

    def combine(self, outputs: Sequence[None]) -> Findings:
        spec, readings = self.spec, self._readings()
        readers: list[Row] = []
        points: list[Row] = []
        modalities = []
        for name, x, y in zip(readings.modalities, readings.present, readings.absent, strict=True):
            keys = {"modality": name}
            panel = roc.panel(present=x, absent=y, confidence=spec.confidence)
            readers += [
                keys | r for r in reader_rows(readings.readers, panel.fits, x, y, spec.confidence)
            ]
            mean = {"area": float(roc.area(present=x, absent=y).mean())}
            modalities.append(keys | mean | panel_row(readings.readers, panel))
            for reader, present, absent in zip(readings.readers, x, y, strict=True):
                points += point_rows(keys | {"reader": reader}, present, absent)
        tables, summary = self._comparison(readings)
        tables |= tables_of({"modalities": modalities, "readers": readers, "points": points})
        for row in modalities:
            fitted = f", and the mean fitted d_a {row['d_a']:.2f}" if row["readers"] else ""
            left_out = (
                f" Left out, with no finite fit: reader {row['left_out']}."
                if row["left_out"]
                else ""
            )
            summary.append(
                f"Modality {row['modality']}: the mean area is {row['area']:.4f}{fitted}.{left_out}"
            )
        return Findings(tables, summary, self._conventions(readings))

    def _comparison(self, readings: roc.Readings) -> tuple[dict[str, pd.DataFrame], list[str]]:
        spec = self.spec
        if len(readings.modalities) < 2:
            return {}, []
        test = roc.mrmc(
            readings, spec.margin, covariance=spec.covariance, confidence=spec.confidence
        )
        overall = {
            "f": test.f,
            "df1": len(readings.modalities) - 1,
            "df": test.df,
            "p": test.p,
            "status": test.status,
        }
        tables = {"test": pd.DataFrame([overall]), "differences": test.differences}
        if test.status != "ok":
            return tables, ["The modalities rank the cases alike, so there is nothing to test."]
        margin = "" if spec.margin is None else f", at a margin of {spec.margin:g}"
        return tables, [
            f"Modality {row['second']} against {row['first']} is {row['verdict']}{margin}: the "
            f"mean area differs by {row['difference']:.4f} ({row['low']:.4f} to "
            f"{row['high']:.4f}; p = {row['p']:.3g})."
            for row in test.differences.head(20).to_dict("records")
        ]

    def _conventions(self, readings: roc.Readings) -> list[str]:
        random = "readers and cases" if len(readings.readers) > 1 else "cases"
        return [
            f"There are {len(readings.readers)} reader(s), {readings.present.shape[2]} present and "
            f"{readings.absent.shape[2]} absent cases. A higher rating means present.",
            f"Areas are trapezoidal, with DeLong's {self.spec.confidence:.0%} interval on the "
            "logit scale.",
            "Fits are binormal, by maximum likelihood. A table with no finite fit keeps its "
            "trapezoidal area, and is left out of mean d_a and slope.",
            "The consensus is the readers' median rating; the lower and the higher are averaged.",
            f"Modalities are compared by Obuchowski and Rockette's method with Hillis's degrees of "
            f"freedom and {self.spec.covariance} covariances, with {random} random. Pairwise "
            "intervals are not corrected for their number.",
        ]
