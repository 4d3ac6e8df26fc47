"""A piece for each filter: the model's scores, and the simulated readers' ratings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from dprime._support import seeds
from dprime._support.arguments import Array, Floats
from dprime.errors import PremiseError
from dprime.evaluation.sweep import scores, sweep
from dprime.experiments.database import Trial
from dprime.experiments.rating import RatingDesign
from dprime.specs.kinds.rating import RatingSpec
from dprime.specs.sites import OWN_IMAGES
from dprime.studies.experiment import Experiment, simulated_name, trial_table
from dprime.studies.premises import LOWER_BOUND, checks, premises
from dprime.studies.rating.tables import Caveats, findings
from dprime.studies.study import Findings


@dataclass(frozen=True, eq=False)
class FilterScores:
    """The model's scores at each level, and each simulated reader's ratings in each block."""

    present: Floats
    absent: Floats
    ratings: list[list[Array | None]]


class Rating(Experiment[RatingSpec, RatingDesign]):
    def pieces(self) -> list[str]:
        self._human = self.human_trials()
        return self.spec.filters

    def run_piece(self, piece: str) -> FilterScores:
        """A template turns with its image, so the models score each case in one orientation."""
        spec, task = self.spec, self.spec.posed(self.design.sites(piece).task)
        windows = [spec.windows.window(level) for level in spec.windows.levels]
        observer = spec.observer.build(task.target)
        present, absent = sweep(observer, task, windows, self.seed)
        blocks = [
            block if name == piece and not (practice and self.design.practice_apart) else None
            for block, (practice, name, _) in enumerate(spec.sets)
        ]
        ratings = [
            [None if block is None else self._ratings(place, block) for block in blocks]
            for place in range(len(spec.simulated))
        ]
        return FilterScores(present[1:], absent[1:], ratings)

    def _ratings(self, place: int, block: int) -> Array:
        """Like the paper's readers, a simulated one uses each category about equally often."""
        spec, (_, name, level) = self.spec, self.spec.sets[block]
        task, truth, _ = self.design.sites(name)
        target = replace(task.target, surroundings=None)  # no reader is told the noiseless image
        task = replace(spec.posed(task), target=target, display=spec.windows.window(level))
        seed, found = seeds.derived(self.seed, rater=place, step=1 + block), np.zeros(len(truth))
        found[~truth], found[truth] = scores(spec.simulated[place].build(target), task, seed)
        return np.asarray(np.ceil(rankdata(found) * spec.categories / len(found)).astype(int))

    def combine(self, outputs: Sequence[FilterScores]) -> Findings:
        by_filter, simulated = dict(zip(self.spec.filters, outputs, strict=True)), []
        for place, reader in enumerate(self.spec.simulated):
            name = simulated_name(reader.name)
            for number, (block, _, _, practice, stimulus) in enumerate(self.design.script(name)):
                if (ratings := by_filter[stimulus["filter"]].ratings[place][block]) is not None:
                    rating = int(ratings[stimulus["case"]])
                    simulated.append(Trial(name, number, block, practice, stimulus, rating))
        model = {name: (each.present, each.absent) for name, each in by_filter.items()}
        return findings(self.design, trial_table(self._human, simulated), model, self._standing())

    def _standing(self) -> Caveats:
        if self.spec.images is None:
            return Caveats()
        try:
            found = self.design.unwindowed()
        except PremiseError as error:
            return Caveats("premise fails", note=f"The results may mislead: {error}.")
        checked = premises(
            {"the images": checks(self.design.sites(OWN_IMAGES).task.cases, [found])}
        )
        if found.status == "lower bound":
            return Caveats(found.status, found.score_inflation, LOWER_BOUND, checked)
        return Caveats(None, found.score_inflation, None, checked)
