"""The pieces of a detectability study: each reads one set and evaluates every target in it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from dprime._support import seeds
from dprime._support.arguments import Array, Floats, Point
from dprime._support.messages import concerning
from dprime._support.shared import shared, shared_property
from dprime.cases import Cases
from dprime.evaluation import Evaluation
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.searching.measure import search_task
from dprime.evaluation.task import Task, assumed_bright
from dprime.files.regions import Streamed
from dprime.observers import Target
from dprime.observers.maps import map_of
from dprime.pixels.geometry import central_box
from dprime.pixels.stacks import correlate
from dprime.sources.backgrounds import seeded
from dprime.sources.comparable import require_comparable_sets
from dprime.sources.observers import build_observer
from dprime.sources.regions import position_table, read_sites
from dprime.sources.targets import Site, carriers, place_targets
from dprime.sources.volumes import class_volumes
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability.outputs import MeasuredTarget, SetOutput, SetResult
from dprime.studies.detectability.placing import MeanImage, better_center, center_of, own_region
from dprime.studies.detectability.search import ProcessedScans, search_of
from dprime.studies.detectability.tables import findings
from dprime.studies.detectability.twins import Piece, TwinPieces
from dprime.studies.study import Findings, Study


class Detectability(Study[DetectabilitySpec]):
    def __init__(self, spec: DetectabilitySpec) -> None:
        super().__init__(spec)
        sets = [seeded(each, self._seed_of(index)) for index, each in enumerate(spec.sets)]
        self.spec = spec.model_copy(update={"sets": tuple(sets)})
        self.calls_function = spec.from_twins

    @shared_property
    def _twins(self) -> TwinPieces:
        return TwinPieces(self.spec, self._sites)

    def _seed_of(self, index: int) -> int:
        """For what is drawn at random in a set. Paired sets share it."""
        return seeds.of_part(self.seed, 0 if self.spec.paired or self.spec.from_twins else index)

    @shared(keep=1024)
    def _sites(self, index: int) -> list[Site]:
        images = self.spec.sets[index]
        with concerning(f"set {images.label!r}"):
            return place_targets(self.spec, index)

    def pieces(self) -> Sequence[int | Piece]:
        """Refuses a misplaced target before any work."""
        require_comparable_sets(self.spec)
        sets = self.spec.sets
        carriers(self.spec)
        volumes = [volume for images in self.spec.sets for volume in class_volumes(images)]
        for target in self.spec.targets:
            if table := position_table(target):
                with concerning(str(target.positions)):
                    table.require_all_in(volumes)
        for index in sorted(range(len(sets)), key=lambda n: sets[n] is not self.spec.anchor):
            self._sites(index)
        if self.spec.from_twins and not self.spec.search:
            return self._twins.pieces()
        return range(len(self.spec.sets))

    def still_holds(self, piece: int | Piece, output: Any) -> bool:
        if isinstance(piece, Piece):
            return self._twins.still_holds(piece, output)
        return not self.spec.from_twins or output.witness == self._twins.witness(piece)

    def run_piece(self, piece: int | Piece) -> Any:
        if isinstance(piece, Piece):
            return self._twins.run_piece(piece)
        images, sites = self.spec.sets[piece], self._sites(piece)
        if self.spec.search:
            return self._searches(piece)
        with concerning(f"set {images.label!r}"):
            cases, means, first = read_sites(
                images, [s.cuts for s in sites], [s.spare for s in sites]
            )
        mean = MeanImage(_difference(means), (first, 0, 0)[-means[0].ndim :])
        measured = []
        for index, (site, own) in enumerate(zip(sites, cases, strict=True)):
            with concerning(f"set {images.label!r}, target {site.target.name!r}"):
                seed = seeds.derived(self.seed, images=piece, target=index)
                found = self._measured(site, own, seed)
                measured.append(self._placed(found, piece, site, own, mean))
        mapped = self._map(piece, sites[0], cases[0]) if self.spec.map else None
        spare = [(*cut.corners[0], cut.size[0]) for site in sites for cut, *_ in site.spare]
        overview = mean.planes(center_of(sites[0]))[0] if images.volumetric else mean.values
        return SetOutput(overview, measured, mapped, np.unique(spare, axis=0))

    def _placed(
        self, measured: MeasuredTarget, piece: int, site: Site, cases: Cases, mean: MeanImage
    ) -> MeasuredTarget:
        """With what shows whether the target lies where it was said to."""
        images, place, center = self.spec.sets[piece], None, center_of(site)
        whole = site.center is not None and mean.holds(center)
        if whole and not cases.inserted:
            place = better_center(site, cases, mean)
            if images.volumetric and not (place or measured.evaluations[0].detected):
                others = [each for each in self._sites(piece) if each is not site and each.center]
                place = mean.strongest(site, others)
        if not images.volumetric:
            return replace(measured, differs_at=place)
        if not whole or any(volume.annotated for volume in class_volumes(images)):
            mean, center = own_region(site, measured.picture)
        return replace(
            measured,
            picture=measured.picture[round(cast("Point", site.target.center)[0])],
            differs_at=place,
            planes=mean.planes(center),
            frame=np.array([mean.origin, center]),
        )

    def _map(self, piece: int, site: Site, cases: Cases) -> Array:
        """For the first observer and the first target."""
        images, target = self.spec.sets[piece], _known(site, cases)
        volume = class_volumes(images)[0]
        scans = Streamed(volume, volume.numbers, central_box(volume.shape, volume.shape))
        observer = build_observer(self.spec.observers[0], target, site.carrier.zoom)
        region_mean = self.spec.region_mean or (None if cases.inserted else "ignored")
        with concerning(f"the map of set {images.label!r}"):
            batches = (batch for _, batch in scans.batches())
            return map_of(observer, target, batches, volume.shape, region_mean).astype(np.float32)

    def _measured(self, site: Site, cases: Cases, seed: int) -> MeasuredTarget:
        spec, target = self.spec, _known(site, cases)
        task = Task(cases, target, spec.built_display(), spec.region_mean)
        evaluations = [
            evaluate_task(
                build_observer(each, target, site.carrier.zoom),
                task,
                spec.confidence,
                seeds.derived(seed, step=n),
            )
            for n, each in enumerate(spec.observers)
        ]
        return _with_pictures(site, cases, evaluations)

    def _searches(self, piece: int) -> SetOutput:
        spec, images, sites = self.spec, self.spec.sets[piece], self._sites(piece)
        processed, measured = None, []
        if spec.from_twins:
            with concerning(f"set {images.label!r}"):
                processed = ProcessedScans(self._twins.method(piece))
        for index, site in enumerate(sites):
            seed = seeds.derived(self._seed_of(piece), target=index)
            with concerning(f"set {images.label!r}, target {site.target.name!r}"):
                task, searched = search_of(spec, images, site, sites, seed, processed)
                found = [
                    search_task(
                        build_observer(o, task.target, site.carrier.zoom), task, spec.confidence
                    )
                    for o in spec.observers
                ]
            own = _with_pictures(site, task.cases, [search.known_place for search in found])
            if processed is not None:
                (kept, status), pictures = processed.rendering(task, spec.confidence)
                found = [replace(search, status=status) for search in found]
                own = replace(own, kept=kept, picture=pictures)
            measured.append(replace(own, searches=found, searched=searched))
        return SetOutput(np.zeros(0), measured, witness=processed.witness if processed else "")

    def combine(self, outputs: Sequence[Any]) -> Findings:
        spec = self.spec
        by_set = self._twins.outputs(outputs) if spec.from_twins and not spec.search else outputs
        with_strength = any(each.strength is not None for each in spec.sets)
        results = [
            SetResult(spec.sets[index], self._sites(index), output, with_strength)
            for index, output in enumerate(by_set)
        ]
        return findings(spec, results)


def _known(site: Site, cases: Cases) -> Target:
    if site.target.signal is None:
        return assumed_bright(site.target, site.profile, cases)
    return site.target


def _with_pictures(site: Site, cases: Cases, evaluations: list[Evaluation]) -> MeasuredTarget:
    picture = _difference([regions.summary.mean_image for regions in cases.classes])
    return MeasuredTarget(
        evaluations,
        [correlate(each.pixels, site.contrast_weights()) for each in cases.classes],
        picture,
    )


def _difference(means: Sequence[Floats]) -> Array:
    """The present mean less the absent one or, for an inserted signal, the absent one itself."""
    return (means[1] - means[0] if len(means) > 1 else means[0]).astype(np.float32)
