"""The pieces of a detectability study: each reads one set and evaluates every target in it."""

from collections.abc import Sequence

import numpy as np

from dprime import seeds
from dprime._arguments import Array, Floats
from dprime._messages import concerning
from dprime._shared import shared
from dprime.cases import Cases
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.task import Task, assumed_bright
from dprime.pixels import correlate
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability.geometry import require_comparable_sets
from dprime.studies.detectability.tables import Measured, SetOutput, SetResult, findings
from dprime.studies.detectability.targets import Site, place_targets
from dprime.studies.premises import checks
from dprime.studies.study import Findings, Study


class Detectability(Study[DetectabilitySpec]):
    @shared(keep=1024)
    def _sites(self, index: int) -> list[Site]:
        images = self.spec.sets[index]
        with concerning(f"set {images.label!r}"):
            return place_targets(self.spec, images)

    def pieces(self) -> range:
        """Refuses a misplaced target before any work."""
        require_comparable_sets(self.spec)
        for target in self.spec.targets:
            if table := target.position_table():
                with concerning(str(target.positions)):
                    table.require_all_in([v for each in self.spec.sets for v in each.volumes()])
        for index in range(len(self.spec.sets)):
            self._sites(index)
        return range(len(self.spec.sets))

    def run_piece(self, piece: int) -> SetOutput:
        images, sites = self.spec.sets[piece], self._sites(piece)
        with concerning(f"set {images.label!r}"):
            cases, means = images.read([s.cuts for s in sites], [s.spare for s in sites])
        measured = []
        for index, (site, own) in enumerate(zip(sites, cases, strict=True)):
            with concerning(f"set {images.label!r}, target {site.target.name!r}"):
                seed = seeds.derived(self.seed, images=piece, target=index)
                measured.append(self._measured(site, own, seed))
        return SetOutput(_difference(means), measured)

    def _measured(self, site: Site, cases: Cases, seed: int) -> Measured:
        spec, target = self.spec, site.target
        if target.signal is None and not spec.learn_templates:
            target = assumed_bright(target, site.profile, cases)
        task = Task(cases, target, spec.built_display(), spec.region_mean)
        evaluations = [
            evaluate_task(each.build(target), task, spec.confidence, seeds.derived(seed, step=n))
            for n, each in enumerate(spec.observers)
        ]
        return Measured(
            evaluations,
            [correlate(each.pixels, site.contrast_weights()) for each in cases.classes],
            [each.outliers() for each in cases.classes],
            _difference([each.pixels.mean(axis=0, dtype=np.float64) for each in cases.classes]),
            checks(cases, evaluations),
        )

    def combine(self, outputs: Sequence[SetOutput]) -> Findings:
        sites = map(self._sites, range(len(outputs)))
        return findings(self.spec, list(map(SetResult, self.spec.sets, sites, outputs)))


def _difference(means: Sequence[Floats]) -> Array:
    """The present mean less the absent one or, for an inserted signal, the absent one itself."""
    return (means[1] - means[0] if len(means) > 1 else means[0]).astype(np.float32)
