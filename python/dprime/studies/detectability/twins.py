"""The pieces of a study of functions: each takes one scan through every set that shares it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dprime._support import seeds
from dprime._support.messages import concerning
from dprime._support.shared import shared
from dprime.sources.provenance import scans_key
from dprime.sources.scans import Scans
from dprime.sources.targets import Site
from dprime.sources.twins import Method, witness
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability.lesions import FirstLook, Lesions, Responded
from dprime.studies.detectability.outputs import MeasuredTarget, SetOutput
from dprime.studies.detectability.search import checked_box

_FIRST_SCANS = 4  # which make one piece, and decide how the others are processed


class Piece(NamedTuple):
    """`leader` is the first of the sets that share the scans."""

    leader: int
    scan: int


@dataclass(frozen=True, eq=False, slots=True)
class Processed:
    """Lists have an entry for each set that shares the scans, and within it for each target."""

    witnesses: list[str]
    responded: list[list[Responded]]
    looks: list[list[FirstLook]]


class TwinPieces:
    def __init__(self, spec: DetectabilitySpec, sites: Callable[[int], list[Site]]) -> None:
        self._spec, self._sites, self._seed = spec, sites, spec.seed or 0
        keys = list(map(scans_key, spec.sets))
        self._leaders = [keys.index(key) for key in keys]
        self._firsts: dict[int, Processed] = {}

    def pieces(self) -> list[Piece]:
        """Whatever can be refused is so before the first call of a function."""
        pieces = []
        for leader in dict.fromkeys(self._leaders):
            self._lesions(leader)
            rest = range(_FIRST_SCANS, len(self._scans(leader).numbers))
            pieces += [Piece(leader, scan) for scan in (0, *rest)]
        return pieces

    def run_piece(self, piece: Piece) -> Processed:
        first = self._first(piece.leader)
        if piece.scan == 0:
            return first
        responded = []
        for index, looks in zip(self._sharing(piece.leader), first.looks, strict=True):
            method, lesions = self.method(index), self._lesions(piece.leader)
            with concerning(f"set {method.images.label!r}"):
                bare = method.output(piece.scan)
                responded.append(
                    [
                        own.further(method, piece.scan, bare, look)
                        for own, look in zip(lesions, looks, strict=True)
                    ]
                )
        return Processed(first.witnesses, responded, [])

    def still_holds(self, piece: Piece, output: Processed) -> bool:
        if output.witnesses != [self.witness(index) for index in self._sharing(piece.leader)]:
            return False
        if piece.scan == 0:
            self._firsts[piece.leader] = output
        return True

    def outputs(self, processed: Sequence[Processed]) -> Iterator[SetOutput]:
        """For each set. Only a leader has the scans' picture."""
        pieces = self.pieces()
        for index, leader in enumerate(self._leaders):
            own = [
                each
                for piece, each in zip(pieces, processed, strict=True)
                if piece.leader == leader
            ]
            place, measured = self._sharing(leader).index(index), []
            for t, lesions in enumerate(self._lesions(leader)):
                look, parts = own[0].looks[place][t], [each.responded[place][t] for each in own]
                with concerning(f"set {self._spec.sets[index].label!r}"):
                    seed = seeds.derived(self._seed, target=t)
                    evaluations, rendering = lesions.evaluations(parts, look, seed)
                measured.append(
                    MeasuredTarget(
                        evaluations,
                        [],
                        look.pictures,
                        kept=rendering.kept,
                        one_to_a_call=look.one_to_a_call,
                    )
                )
            picture = self._scans(leader).mean if index == leader else np.zeros(0)
            boxes = {
                (y.start, x.start, y.stop - y.start)
                for own in self._lesions(leader)
                for y, x in own.boxes[1:]
            }
            yield SetOutput(picture.astype(np.float32), measured, spare=np.array(sorted(boxes)))

    def method(self, index: int) -> Method:
        return Method(self._scans(self._leaders[index]), self._spec.sets[index])

    @shared(keep=1024)
    def witness(self, index: int) -> str:
        with concerning(f"set {self._spec.sets[index].label!r}"):
            return witness(self.method(index).output(0))

    def _sharing(self, leader: int) -> list[int]:
        return [index for index, own in enumerate(self._leaders) if own == leader]

    @shared(keep=1024)
    def _scans(self, leader: int) -> Scans:
        images = self._spec.sets[leader]
        with concerning(f"set {images.label!r}"):
            site = self._sites(leader)[0]
            box = checked_box(self._spec, images, site) if self._spec.search else site.cuts[0].box
            return Scans(images, box, self._seed)

    @shared(keep=1024)
    def _lesions(self, leader: int) -> list[Lesions]:
        scans, lesions = self._scans(leader), []
        for site in self._sites(leader):
            with concerning(f"target {site.target.name!r}"):
                lesions.append(Lesions(self._spec, site, scans))
        return lesions

    def _first(self, leader: int) -> Processed:
        if leader not in self._firsts:
            first = Processed([], [], [])
            for method in map(self.method, self._sharing(leader)):
                with concerning(f"set {method.images.label!r}"):
                    bare = [method.output(scan) for scan in range(_FIRST_SCANS)]
                    found = [own.first(method, bare) for own in self._lesions(leader)]
                first.witnesses.append(witness(bare[0]))
                first.responded.append([responded for responded, _ in found])
                first.looks.append([look for _, look in found])
            self._firsts[leader] = first
        return self._firsts[leader]
