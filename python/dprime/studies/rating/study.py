"""A piece for each filter: the model's scores, and the simulated readers' ratings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from dprime import seeds
from dprime._arguments import Array, Floats
from dprime.evaluation.sweep import scores, sweep
from dprime.experiments.database import Trial
from dprime.experiments.rating import RatingDesign
from dprime.specs.kinds.rating import RatingSpec
from dprime.studies.experiment import human_trials, simulated_name, trial_table
from dprime.studies.rating.tables import findings
from dprime.studies.study import Findings, Study


@dataclass(frozen=True, eq=False)
class Scored:
    """The model's scores at each level, and each simulated reader's ratings in each block."""

    present: Floats
    absent: Floats
    lower_bound: bool
    ratings: list[list[Array | None]]


class Rating(Study[RatingSpec]):
    def __init__(self, spec: RatingSpec) -> None:
        super().__init__(spec)
        self.design = RatingDesign(spec)

    def pieces(self) -> list[str]:
        self._human = human_trials(self.spec)
        return self.spec.filters

    def run_piece(self, piece: str) -> Scored:
        """A template turns with its image, so the models score each case in one orientation."""
        spec, task = self.spec, self.spec.posed(self.design.sites(piece).task)
        windows = [spec.windows.window(level) for level in spec.windows.levels]
        observer = spec.observer.build(task.target)
        present, absent = sweep(observer, task, windows, self.seed)
        blocks = [block if name == piece else None for block, (_, name, _) in enumerate(spec.sets)]
        ratings = [
            [None if block is None else self._ratings(place, block) for block in blocks]
            for place in range(len(spec.simulated))
        ]
        return Scored(present[1:], absent[1:], observer.gives_lower_bound(task.target), ratings)

    def _ratings(self, place: int, block: int) -> Array:
        """Like the paper's readers, a simulated one uses each category about equally often."""
        spec, (_, name, level) = self.spec, self.spec.sets[block]
        task, truth, _ = self.design.sites(name)
        target = replace(task.target, surroundings=None)  # no reader is told the noiseless image
        task = replace(spec.posed(task), target=target, display=spec.windows.window(level))
        seed, found = seeds.derived(self.seed, rater=place, step=1 + block), np.zeros(len(truth))
        found[~truth], found[truth] = scores(spec.simulated[place].build(target), task, seed)
        return np.asarray(np.ceil(rankdata(found) * spec.categories / len(found)).astype(int))

    def combine(self, outputs: Sequence[Scored]) -> Findings:
        by_filter, simulated = dict(zip(self.spec.filters, outputs, strict=True)), []
        for place, reader in enumerate(self.spec.simulated):
            name = simulated_name(reader.name)
            for number, (block, _, _, practice, stimulus) in enumerate(self.design.script(name)):
                ratings = np.asarray(by_filter[stimulus["filter"]].ratings[place][block])
                rating = int(ratings[stimulus["case"]])
                simulated.append(Trial(name, number, block, practice, stimulus, rating))
        model = {name: (each.present, each.absent) for name, each in by_filter.items()}
        return findings(
            self.spec,
            trial_table(self._human, simulated),
            model,
            lower_bound=outputs[0].lower_bound,
        )
