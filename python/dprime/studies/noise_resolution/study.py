"""A piece for each scan, whose measurements become rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from dprime._statistics.student import StandardError
from dprime._support.arguments import Array, Point
from dprime._support.messages import concerning
from dprime.errors import PremiseError
from dprime.quality.coarse import Grid
from dprime.quality.outline import outlines, search_grid
from dprime.quality.transfer import RADIUS_TOLERANCE
from dprime.sources.baseline import array_name, baseline_of, measured_scans
from dprime.sources.volumes import scan_spacing, scan_volume
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.phantom import PhantomScan
from dprime.specs.values import slice_text
from dprime.studies.noise_resolution import comparison, sentences
from dprime.studies.noise_resolution.history import history
from dprime.studies.noise_resolution.inserts import (
    WITHOUT_EACH,
    Disks,
    MeasuredInsert,
    Module,
    measure_inserts,
    modules_of,
)
from dprime.studies.noise_resolution.noise import MeasuredNoise, measure_noise, shows_air
from dprime.studies.noise_resolution.verdict import verdict
from dprime.studies.privacy import only_regions
from dprime.studies.study import Findings, Row, Study, tables_of

_TABLES = (
    *("noise", "inserts", "detectability", "low_contrast", "ttf", "outliers", "nps", "slices"),
    *("scans", "places"),
)
_NO_UNIT = "pixel value"
_SHOWN_RADII = 4  # the side of the square about an insert that its edge is measured in


@dataclass(frozen=True, eq=False)
class ScanOutput:
    """`notes` say where what was used is not what was given."""

    rows: dict[str, list[Row]]
    arrays: dict[str, Array] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class NoiseResolution(Study[NoiseResolutionSpec]):
    def pieces(self) -> list[tuple[int, float]]:
        """Each has the magnification, so that a worker needs no baseline."""
        for scan in self.spec.all_scans:
            _require_one_kernel(scan)
        return [(index, self._magnification()) for index in range(len(self.spec.all_scans))]

    def _magnification(self) -> float:
        """Of the object on the screen. It is the baseline's, or else that of the first scan."""
        spec, first = self.spec, self.spec.all_scans[0]
        own = spec.task.eye.pixel_mm / scan_spacing(first.noise_images)[1]
        return (baseline_of(spec).magnification if spec.baseline else None) or own

    def run_piece(self, piece: tuple[int, float]) -> ScanOutput:
        scan, magnification = self.spec.all_scans[piece[0]], piece[1]
        if not self.spec.scans:
            return self._measured(scan, magnification)
        with concerning(str(scan.name)):
            return self._measured(scan, magnification)

    def _measured(self, scan: PhantomScan, magnification: float) -> ScanOutput:
        spec, output = self.spec, ScanOutput({name: [] for name in _TABLES})
        rows, (inserts, dropped) = output.rows, measure_inserts(scan)
        with concerning("noise"):
            noise = measure_noise(scan, inserts, spec.checks)
        if noise:
            rows |= _noise_rows(noise, spec.confidence)
            output.arrays.update(_noise_arrays(noise))
            if scan_volume(scan.noise_images).annotated:
                squares = [(center, scan.noise.size) for center in noise.centers]
                output.arrays["noise_picture"] = only_regions(noise.picture, squares)
        edges = [insert for insert in inserts if not insert.spec.low_contrast]
        disks = Disks(spec, self.seed, noise.places, magnification) if noise and edges else None
        for insert in inserts:
            rows["inserts"].append(_insert_row(insert, scan_spacing(scan.images), spec.confidence))
            rows["ttf"] += _curve_rows(insert)
            if disks and insert in edges:
                rows["detectability"] += [
                    {"insert": insert.spec.name} | row for row in disks.rows(insert.transfer)
                ]
        if noise:
            rows["places"] = list(_place_rows(noise, rows["detectability"]))
        modules = modules_of(scan, inserts, spec.confidence)
        pictures = [*([noise.picture] if noise else []), *(each.picture for each in modules)]
        rows["scans"] = [_scan_row(scan, pictures)]
        for index, module in enumerate(modules):
            rows["low_contrast"] += module.rows
            end = f"_{index}" if index else ""
            output.arrays[f"insert_picture{end}"] = _shown_picture(scan, module)
            output.arrays[f"inserts_shown{end}"] = np.array(
                list(map(inserts.index, module.inserts))
            )
            output.arrays[f"absent_places{end}"] = module.absent
        output.notes.extend([*dropped, *_notes(scan, noise, inserts)])
        return output

    def combine(self, outputs: Sequence[ScanOutput]) -> Findings:
        spec, rows, arrays, notes = self.spec, dict[str, list[Row]](), dict[str, Array](), []
        for index, (scan, output) in enumerate(zip(spec.all_scans, outputs, strict=True)):
            for name, own in output.rows.items():
                rows.setdefault(name, []).extend({"scan": scan.name} | row for row in own)
            arrays |= {array_name(key, index): array for key, array in output.arrays.items()}
            notes += [f"{scan.name}: {note}" if spec.scans else note for note in output.notes]
        tables, units = tables_of(rows), {row["unit"] for row in rows["scans"]}
        unit = units.pop() if len(units) == 1 else _NO_UNIT
        scans = measured_scans(tables, arrays, spec.confidence)
        pairs = comparison.paired_scans(spec, scans)
        changes = [row for pair in pairs for row in comparison.differences(spec, *pair)]
        trend = list(history(spec, scans, pairs[0][0], changes)) if pairs else []
        tables = tables_of({"differences": changes, "history": trend}) | tables
        outcome = list(verdict(pairs, changes, unit)) if spec.baseline else []
        dates = sentences.baseline_dates(pairs) if spec.baseline else []
        spacings = [scan_spacing(scan.noise_images) for scan in spec.all_scans]
        return Findings(
            tables=tables,
            summary=[*outcome, *dates, *sentences.summary(spec, tables, unit, notes)],
            conventions=sentences.conventions(spec, spacings),
            arrays=arrays,
            holds=comparison.holds(changes) if spec.baseline else None,
            unit=unit,
        )


def _scan_row(scan: PhantomScan, pictures: Sequence[Array]) -> Row:
    """Only CT is taken to be of a phantom, whose date and scanner are no patient's."""
    volume = scan_volume(scan.images)
    modality, scanner, date = volume.acquisition
    is_ct = modality == "CT" or any(map(shows_air, pictures))
    date = scan.date or (date if is_ct else None)
    technique = volume.technique
    return {
        "date": date.isoformat() if date else "",
        "scanner": scanner if is_ct else "",
        "unit": "HU" if is_ct else _NO_UNIT,
        "kernel": technique.kernel or "",
    } | {
        key: getattr(technique, key) or math.nan for key in ("kvp", "exposure_mas", "thickness_mm")
    }


def _place_rows(noise: MeasuredNoise, disks: Sequence[Row]) -> Iterator[Row]:
    """What each place adds to each measure, by the jackknife. Scans are paired by these."""
    places, of_noise = noise.places, {"insert": "", "observer": "", "diameter_mm": math.nan}
    rest = places.without_each
    others = (places.means.sum() - places.means) / (len(rest) - 1)
    with np.errstate(divide="ignore"):
        measures = [
            ({"measure": "mean"} | of_noise, others),
            ({"measure": "noise_sd"} | of_noise, np.log([each.sd for each in rest])),
            (
                {"measure": "mean_frequency"} | of_noise,
                np.array([each.mean_frequency for each in rest]),
            ),
            *(
                (
                    {"measure": "d_prime"} | {key: row[key] for key in of_noise},
                    np.log(row.pop(WITHOUT_EACH)),
                )
                for row in disks
                if WITHOUT_EACH in row
            ),
        ]
    centers, side = places.centers(noise.centers)
    spacing = places.spectrum.spacing
    for keys, without_each in measures:
        parts = (len(rest) - 1) * (without_each.mean() - without_each)
        for place, ((y, x), part) in enumerate(zip(centers * spacing, parts, strict=True)):
            yield keys | {
                "place": place,
                "y_mm": y,
                "x_mm": x,
                "side_mm": side * spacing[1],
                "part": part,
            }


def _noise_arrays(noise: MeasuredNoise) -> dict[str, Array]:
    spectrum = noise.places.spectrum
    ((y, x, radius, *harmonics),) = outlines(
        search_grid(Grid(noise.picture[None], spectrum.spacing))
    )
    return {
        "nps": spectrum.power,
        "noise_picture": noise.picture,
        "spacing_mm": np.array(spectrum.spacing),
        "squares": np.array(noise.centers),
        "outline": np.divide([y, x, radius], [*spectrum.spacing, spectrum.spacing[1]]),
        "harmonics": np.array(harmonics),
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
    elif len(noise.slices) < noise.offered:
        yield (
            f"The noise is from {len(noise.slices)} of the {noise.offered} slices, which are the "
            "longest run in which every square is uniform."
        )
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
