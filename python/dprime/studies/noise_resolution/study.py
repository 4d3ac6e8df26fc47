"""A piece for each scan, whose measurements become rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from dprime._statistics.student import StandardError
from dprime._support.arguments import Array, Point
from dprime._support.messages import concerning
from dprime._support.shared import shared
from dprime.errors import PremiseError
from dprime.quality.coarse import Grid
from dprime.quality.outline import outlines, search_grid
from dprime.quality.transfer import RADIUS_TOLERANCE
from dprime.sources.provenance import measured_volumes
from dprime.sources.volumes import scan_spacing, scan_volume
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.phantom import PhantomScan
from dprime.specs.values import slice_text
from dprime.studies.noise_resolution import comparison, sentences
from dprime.studies.noise_resolution.inserts import (
    Disks,
    MeasuredInsert,
    Module,
    measure_inserts,
    modules_of,
)
from dprime.studies.noise_resolution.noise import MeasuredNoise, measure_noise
from dprime.studies.privacy import only_regions
from dprime.studies.study import Findings, Row, Study, tables_of

_TABLES = ("noise", "inserts", "detectability", "low_contrast", "ttf", "outliers", "nps", "slices")
_SHOWN_RADII = 4  # the side of the square about an insert that its edge is measured in


@dataclass(frozen=True, eq=False)
class ScanOutput:
    """`notes` say where what was used is not what was given."""

    rows: dict[str, list[Row]]
    arrays: dict[str, Array] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class NoiseResolution(Study[NoiseResolutionSpec]):
    def pieces(self) -> range:
        for scan in self.spec.all_scans:
            _require_one_kernel(scan)
        return range(len(self.spec.all_scans))

    @shared()
    def _magnification(self) -> float:
        """Of the object on the screen. It is the baseline's, or else that of the first scan."""
        first = self.spec.all_scans[0]
        own = self.spec.task.eye.pixel_mm / scan_spacing(first.noise.images or first.images)[1]
        return (self.spec.baseline and comparison.baseline_magnification(self.spec)) or own

    def run_piece(self, piece: int) -> ScanOutput:
        scan = self.spec.all_scans[piece]
        if not self.spec.scans:
            return self._measured(scan)
        with concerning(str(scan.name)):
            return self._measured(scan)

    def _measured(self, scan: PhantomScan) -> ScanOutput:
        spec, output = self.spec, ScanOutput({name: [] for name in _TABLES})
        rows, inserts = output.rows, measure_inserts(scan)
        with concerning("noise"):
            noise = measure_noise(scan, inserts, spec.checks)
        if noise:
            rows |= _noise_rows(noise, spec.confidence)
            output.arrays.update(_noise_arrays(noise))
            if scan_volume(scan.noise.images or scan.images).annotated:
                squares = [(center, scan.noise.size) for center in noise.centers]
                output.arrays["noise_picture"] = only_regions(noise.picture, squares)
        edges = [insert for insert in inserts if not insert.spec.low_contrast]
        disks = (
            Disks(spec, self.seed, noise.places, self._magnification()) if noise and edges else None
        )
        for insert in inserts:
            rows["inserts"].append(_insert_row(insert, scan_spacing(scan.images), spec.confidence))
            rows["ttf"] += _curve_rows(insert)
            if disks and insert in edges:
                rows["detectability"] += [
                    {"insert": insert.spec.name} | row for row in disks.rows(insert.transfer)
                ]
        for index, module in enumerate(modules_of(scan, inserts, spec.confidence)):
            rows["low_contrast"] += module.rows
            end = f"_{index}" if index else ""
            output.arrays[f"insert_picture{end}"] = _shown_picture(scan, module)
            output.arrays[f"inserts_shown{end}"] = np.array(
                list(map(inserts.index, module.inserts))
            )
            output.arrays[f"absent_places{end}"] = module.absent
        output.notes.extend(_notes(scan, noise, inserts))
        return output

    def combine(self, outputs: Sequence[ScanOutput]) -> Findings:
        spec, rows, arrays, notes = self.spec, dict[str, list[Row]](), dict[str, Array](), []
        for index, (scan, output) in enumerate(zip(spec.all_scans, outputs, strict=True)):
            for name, own in output.rows.items():
                rows.setdefault(name, []).extend({"scan": scan.name} | row for row in own)
            arrays |= {array_name(key, index): array for key, array in output.arrays.items()}
            notes += [f"{scan.name}: {note}" if spec.scans else note for note in output.notes]
        tables = tables_of(rows)
        tables = tables_of({"differences": comparison.differences(spec, tables)}) | tables
        spacings = [scan_spacing(scan.noise.images or scan.images) for scan in spec.all_scans]
        is_ct = all(volume.technique.kernel for volume in measured_volumes(spec).values())
        return Findings(
            tables=tables,
            summary=[*sentences.summary(spec, tables), *notes],
            conventions=sentences.conventions(spec, spacings),
            arrays=arrays,
            holds=comparison.holds(tables.get("differences")) if spec.baseline else None,
            unit="HU" if is_ct else "pixel value",
        )


def array_name(key: str, scan: int) -> str:
    return f"scan_{scan}_{key}" if scan else key


def _noise_arrays(noise: MeasuredNoise) -> dict[str, Array]:
    spectrum = noise.places.spectrum
    ((y, x, radius),) = outlines(search_grid(Grid(noise.picture[None], spectrum.spacing)))
    return {
        "nps": spectrum.power,
        "noise_picture": noise.picture,
        "spacing_mm": np.array(spectrum.spacing),
        "squares": np.array(noise.centers),
        "outline": np.divide([y, x, radius], [*spectrum.spacing, spectrum.spacing[1]]),
    }


def _shown_picture(scan: PhantomScan, module: Module) -> Array:
    if not scan_volume(scan.images).annotated:
        return module.picture
    rods = [(each.transfer.center, _SHOWN_RADII * each.transfer.radius) for each in module.inserts]
    return only_regions(module.picture, [*rods, *((own[:2], 2 * own[2]) for own in module.absent)])


def _require_one_kernel(scan: PhantomScan) -> None:
    if scan.noise.images and scan.inserts:
        noise, inserts = (
            scan_volume(source).technique.kernel for source in (scan.noise.images, scan.images)
        )
        if noise and inserts and noise != inserts:
            raise PremiseError(
                f"the noise is from the kernel {noise} and the inserts are from {inserts}; a d' "
                "needs both from one reconstruction"
            )


def _notes(
    scan: PhantomScan, noise: MeasuredNoise | None, inserts: Sequence[MeasuredInsert]
) -> Iterator[str]:
    if noise is None:
        yield "There is no clean square, so the noise is not measured."
    elif noise.chosen:
        yield "The noise is from the longest run of slices in which every square is uniform."
    for insert in inserts:
        spacing, name = scan_spacing(scan.images), insert.spec.name
        given = insert.spec.in_mm(spacing)[1] / spacing[1]
        radius = insert.transfer.radius
        if abs(given / radius - 1) > RADIUS_TOLERANCE:
            yield f"The radius of {name} is {radius:.1f} pixels, and not {given:.3g}."
        if len(insert.slices) < insert.offered and insert.spec.slices is None:
            yield f"Only slices {insert.slices[0]} to {insert.slices[-1]} hold {name} whole."


def _limits(name: str, interval: tuple[float, float]) -> Row:
    return {f"{name}_low": interval[0], f"{name}_high": interval[1]}


def _noise_rows(noise: MeasuredNoise, confidence: float) -> dict[str, list[Row]]:
    places, spectrum, mean = noise.places, noise.places.spectrum, float(noise.means.mean())
    of_frequency = StandardError.jackknife([rest.mean_frequency for rest in places.without_each])
    row = (
        {"regions": len(noise.slices) * len(noise.centers), "mean": mean}
        | _limits("mean", places.mean_error().about(mean, confidence))
        | {"noise_sd": spectrum.sd}
        | _limits("sd", places.sd_interval(confidence))
        | {"peak_frequency": spectrum.peak_frequency, "mean_frequency": spectrum.mean_frequency}
        | _limits("mean_frequency", of_frequency.about(spectrum.mean_frequency, confidence))
        | {"beta": noise.beta, "df": of_frequency.df, "slices": slice_text(noise.slices.tolist())}
    )
    curve = zip(spectrum.frequencies, spectrum.radial, spectrum.smoothed, strict=True)
    return {
        "noise": [row],
        "nps": [dict(zip(("frequency", "nps", "smoothed"), point, strict=True)) for point in curve],
        "slices": [{"slice": n, "mean": m} for n, m in zip(noise.slices, noise.means, strict=True)],
        "outliers": noise.outliers,
    }


def _insert_row(insert: MeasuredInsert, spacing: Point, confidence: float) -> Row:
    transfer, nominal = insert.transfer, insert.spec.contrast
    f50 = transfer.frequency_at(0.5)
    sharp = transfer.status == "ok" and math.isnan(f50)
    return (
        {"insert": insert.spec.name, "row": transfer.center[0], "column": transfer.center[1]}
        | {"radius": transfer.radius, "diameter_mm": 2 * transfer.radius * spacing[1]}
        | {"first_slice": insert.slices[0], "last_slice": insert.slices[-1]}
        | {"contrast": transfer.contrast}
        | _limits("contrast", transfer.contrast_interval(confidence))
        | {"nominal_contrast": math.nan if nominal is None else nominal, "cnr": transfer.cnr}
        | {"f50": f50}
        | _limits("f50", transfer.f50_interval(confidence))
        | {"f10": transfer.frequency_at(0.1), "f50_df": len(transfer.without_each) - 1}
        | {"contrast_df": transfer.contrast_error.df}
        | {"status": "sharper than the pixels" if sharp else transfer.status}
    )


def _curve_rows(insert: MeasuredInsert) -> Iterator[Row]:
    transfer = insert.transfer
    for frequency, value in zip(transfer.frequencies, transfer.values, strict=True):
        if not np.isnan(value):
            yield {"insert": insert.spec.name, "frequency": frequency, "ttf": value}
