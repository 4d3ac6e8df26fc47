"""One piece for each scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from dprime._support.arguments import Array
from dprime._support.messages import concerning
from dprime.errors import PremiseError
from dprime.quality.coarse import Grid
from dprime.quality.outline import outlines, search_grid
from dprime.quality.transfer import RADIUS_TOLERANCE
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.phantom import PhantomScan
from dprime.studies.noise_resolution import comparison, sentences, tables
from dprime.studies.noise_resolution.disks import Disks
from dprime.studies.noise_resolution.inserts import MeasuredInsert, measure_inserts
from dprime.studies.noise_resolution.modules import modules_of
from dprime.studies.noise_resolution.noise import MeasuredNoise, measure_noise
from dprime.studies.study import Findings, Row, Study, tables_of

_TABLES = ("noise", "inserts", "detectability", "low_contrast", "ttf", "outliers", "nps", "slices")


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
            rows |= tables.noise_rows(noise, spec.confidence)
            output.arrays.update(_noise_arrays(noise))
        edges = [each for each in inserts if not each.spec.low_contrast]
        disks = Disks(spec, self.seed, noise.places) if noise and edges else None
        for each in inserts:
            rows["inserts"].append(tables.insert_row(each, scan.images.spacing(), spec.confidence))
            rows["ttf"] += tables.curve_rows(each)
            if disks and each in edges:
                rows["detectability"] += [
                    {"insert": each.spec.name} | row for row in disks.rows(each.transfer)
                ]
        for index, module in enumerate(modules_of(scan, inserts, spec.confidence)):
            rows["low_contrast"] += module.rows
            end = f"_{index}" * (index > 0)
            output.arrays[f"insert_picture{end}"] = module.picture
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
            arrays |= {array_name(key, index): each for key, each in output.arrays.items()}
            notes += [f"{scan.name}: " * bool(spec.scans) + note for note in output.notes]
        found = tables_of(rows)
        found = tables_of({"differences": comparison.differences(spec, found)}) | found
        return Findings(
            tables=found,
            summary=[*sentences.summary(spec, found), *notes],
            conventions=sentences.conventions(spec),
            arrays=arrays,
            holds=comparison.holds(found.get("differences")) if spec.baseline else None,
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


def _require_one_kernel(scan: PhantomScan) -> None:
    if scan.noise.images and scan.inserts:
        noise, inserts = (
            source.within(None).technique.kernel for source in (scan.noise.images, scan.images)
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
    for each in inserts:
        spacing, name = scan.images.spacing(), each.spec.name
        given = each.spec.in_mm(spacing)[1] / spacing[1]
        if abs(given / each.transfer.radius - 1) > RADIUS_TOLERANCE:
            yield f"The radius of {name} is {each.transfer.radius:.1f} pixels, and not {given:.3g}."
        if len(each.slices) < each.offered and each.spec.slices is None:
            yield f"Only slices {each.slices[0]} to {each.slices[-1]} hold {name} whole."
