"""A piece for each set: the model's d', and the simulated readers' choices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dprime._support import seeds
from dprime._support.arguments import Floats
from dprime.errors import InputError
from dprime.evaluation import Evaluation
from dprime.evaluation.sweep import scores
from dprime.experiments.database import Trial
from dprime.experiments.image_choice import ImageChoiceDesign
from dprime.specs.kinds.image_choice import ImageChoiceSpec
from dprime.studies.experiment import Experiment, simulated_name, trial_table
from dprime.studies.image_choice.tables import findings
from dprime.studies.premises import Checks, checks
from dprime.studies.study import Findings


@dataclass(frozen=True, eq=False)
class SetScores:
    """Each simulated reader has a score for each image of each case, the present one first."""

    model: Evaluation
    checks: Checks
    simulated: list[Floats]


class ImageChoice(Experiment[ImageChoiceSpec, ImageChoiceDesign]):
    def pieces(self) -> list[str]:
        self._human, names = self.human_trials(), self.spec.names
        sizes = {tuple(map(len, self.design.deal(name).task.cases.classes)) for name in names}
        if self.spec.paired and len(sizes) > 1:
            raise InputError("paired sets need the same numbers of images; give paired = false")
        return names

    def run_piece(self, piece: str) -> SetScores:
        (task, images, _, _), model = self.design.deal(piece), self.design.model(piece)
        task, simulated = replace(task, region_mean=self.spec.region_mean), []
        for place, reader in enumerate(self.spec.simulated):
            seed = seeds.derived(self.seed, images=self.spec.names.index(piece), rater=1 + place)
            absent, present = scores(reader.build(task.target), task, seed)
            simulated.append(np.column_stack([present[images[:, 0]], absent[images[:, 1:]]]))
        return SetScores(model, checks(task.cases, [model]), simulated)

    def combine(self, outputs: Sequence[SetScores]) -> Findings:
        by_set, simulated = dict(zip(self.spec.names, outputs, strict=True)), []
        for place, reader in enumerate(self.spec.simulated):
            name = simulated_name(reader.name)
            for number, (block, _, _, practice, stimulus) in enumerate(self.design.script(name)):
                own, *others = by_set[stimulus["set"]].simulated[place][stimulus["case"]]
                others.insert(stimulus["side"] - 1, own)
                choice = 1 + int(np.argmax(others))
                simulated.append(Trial(name, number, block, practice, stimulus, choice))
        trials = trial_table(self._human, simulated)
        trials["correct"] = trials["response"] == trials["side"]
        models = {name: each.model for name, each in by_set.items()}
        return findings(self.design, trials, models, {n: e.checks for n, e in by_set.items()})
