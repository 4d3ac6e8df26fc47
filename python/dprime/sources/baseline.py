"""The measured scans of a phantom's result: of a baseline, or of the study in hand."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dprime._support.arguments import Array
from dprime.files.reading import blaming
from dprime.quality.registration import Layout, Mark
from dprime.sources.kept import kept
from dprime.sources.provenance import baseline_files
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.values import slice_numbers
from dprime.storage import tables as stored
from dprime.storage import writing
from dprime.storage.records import RECORD, Record, read_record

Row = dict[str, Any]

_SAME_PIXELS = 0.01


@dataclass(frozen=True, eq=False)
class MeasuredScan:
    """`rows` are its own in each table."""

    name: str
    confidence: float
    rows: Mapping[str, list[Row]] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)

    def table(self, name: str) -> list[Row]:
        return self.rows.get(name, [])

    @property
    def facts(self) -> Row:
        """Its row of the table `scans`."""
        return next(iter(self.table("scans")), {})

    @property
    def with_ttf(self) -> list[str]:
        return [row["insert"] for row in self.table("inserts") if row["f50"] > 0]


def array_name(key: str, scan: int) -> str:
    return f"scan_{scan}_{key}" if scan else key


def measured_scans(
    tables: Mapping[str, pd.DataFrame], arrays: Mapping[str, Array], confidence: float
) -> list[MeasuredScan]:
    rows: dict[str, dict[str, list[Row]]] = {name: {} for name in tables["scans"]["scan"]}
    for table in ("scans", "noise", "inserts", "detectability", "low_contrast", "places"):
        for row in tables[table].to_dict("records") if table in tables else ():
            own = {str(key): value for key, value in row.items()}
            rows[own["scan"]].setdefault(table, []).append(own)
    return [
        MeasuredScan(name, confidence, own, _layout(own, arrays, index))
        for index, (name, own) in enumerate(rows.items())
    ]


def _layout(rows: Mapping[str, list[Row]], arrays: Mapping[str, Array], index: int) -> Layout:
    spacing, outline, squares, spectrum = (
        arrays.get(array_name(key, index)) for key in ("spacing_mm", "outline", "squares", "nps")
    )
    rods = []
    for row in (row for row in rows.get("inserts", ()) if "radius" in row):  # format 1 has none
        pitch = row["diameter_mm"] / (2 * row["radius"])
        down = spacing[0] if spacing is not None and np.isclose(spacing[1], pitch) else pitch
        center = row["row"] * down, row["column"] * pitch
        slices, faint = (
            range(row["first_slice"], row["last_slice"] + 1),
            row["status"] == "low contrast",
        )
        rods.append(
            Mark(row["insert"], center, row["diameter_mm"] / 2, row["contrast"], slices, faint)
        )
    thickness = rows["scans"][0]["thickness_mm"]
    thickness = thickness if thickness > 0 else None
    if spacing is None or outline is None or squares is None or spectrum is None:
        return Layout(rods, thickness=thickness)
    return Layout(
        rods=rods,
        outline=tuple(outline * [*spacing, spacing[1]]) if np.isfinite(outline).all() else None,
        squares=[tuple(center) for center in squares * spacing],
        side=len(spectrum) * spacing[1],
        noise_slices=slice_numbers(rows["noise"][0]["slices"]),
        thickness=thickness,
    )


@dataclass(frozen=True, eq=False)
class Baseline:
    """`task` has the keys of its d', and `magnification` is that of its NPWE, if it has any."""

    scans: list[MeasuredScan]
    task: Mapping[str, Any]
    magnification: float | None

    def counterpart(self, name: str, place: int) -> MeasuredScan | None:
        """Of a study's scan: the only one, that of its name, or that at its place."""
        named = [scan for scan in self.scans if scan.name == name or len(self.scans) == 1]
        return next(iter(named or self.scans[place:]), None)


@kept
def baseline_of(spec: NoiseResolutionSpec) -> Baseline:
    folder, tables = spec.baseline_folder, {}
    record = read_record(folder / RECORD)
    for path in baseline_files(folder):
        with blaming(path):
            tables[path.stem] = stored.from_csv(path.read_bytes(), record["tables"][path.stem])
    if "scans" not in tables:
        tables = _from_older_format(tables, record)
    disks = tables.get("detectability")
    return Baseline(
        measured_scans(tables, _arrays(folder), record["spec"]["confidence"]),
        record["spec"].get("task", {}),
        None if disks is None else float(disks["magnification"].iloc[0]),
    )


def _arrays(folder: Path) -> Mapping[str, Array]:
    if not (path := folder / "arrays.npz").is_file():
        return {}
    with blaming(path):
        return writing.unpack_arrays(path.read_bytes())


def _from_older_format(tables: dict[str, pd.DataFrame], record: Record) -> dict[str, pd.DataFrame]:
    spec = record["spec"]
    listed = {f"scans.{n}.": scan for n, scan in enumerate(spec.get("scans", ()))} or {"": spec}
    scans = [
        {"scan": scan.get("name") or f"scan {number}", "thickness_mm": None}
        | record.get("technique", {}).get(f"{key}images.path", {})
        for number, (key, scan) in enumerate(listed.items(), start=1)
    ]
    tables = {
        name: own if "scan" in own else own.assign(scan="scan 1") for name, own in tables.items()
    }
    tables["scans"] = pd.DataFrame(scans).astype({"thickness_mm": float})
    if record.get("uncorrected"):
        tables.pop("detectability", None)  # its d' is by another method
    if (disks := tables.get("detectability")) is not None:
        # Every scan's pixels were shown at one size, so only some rows share the first's.
        rods = tables["inserts"].groupby("scan").first()
        pixel_mm = disks["scan"].map(rods["diameter_mm"] / (2 * rods["radius"]))
        disks["magnification"] = spec["task"]["eye"]["pixel_mm"] / pixel_mm
        alike = np.isclose(pixel_mm, pixel_mm.iloc[0], rtol=_SAME_PIXELS)
        tables["detectability"] = disks[alike | (disks["observer"] == "npw")]
    return tables
