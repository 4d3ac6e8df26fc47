"""The trials and pictures of the experiment of Judy and Swensson (1987)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dprime import limits, seeds
from dprime._arguments import Array
from dprime._shared import shared
from dprime.ct import PedestalImages, draw_truth
from dprime.errors import PremiseError
from dprime.evaluation import Evaluation
from dprime.evaluation.evaluation import NOT_THE_SIGNAL
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.task import Task
from dprime.experiments.design import SURROUND, Design, Greys, Script, Step, Stimulus
from dprime.noise.white import shuffled
from dprime.pixels import offsets
from dprime.seeds import Stream
from dprime.specs.kinds.rating import RatingSpec
from dprime.specs.sites import OWN_IMAGES, simulated_task

_MARGIN, _TICK = 8, 5


class Sites(NamedTuple):
    """What is rated, with each case's `truth`.

    The user's regions are shown as they are. In simulated `images`, case c is site c % sites of
    image c // sites.
    """

    task: Task
    truth: Array
    images: PedestalImages | None = None


class RatingDesign(Design[RatingSpec]):
    question = "How sure are you that the marked site holds a lesion?"

    def __init__(self, spec: RatingSpec) -> None:
        super().__init__(spec)
        self.choices = ["Surely not", *[""] * (spec.categories - 2), "Surely"]

    @property
    def blocks(self) -> int:
        return len(self.spec.sets)

    @shared(keep=32)
    def sites(self, name: str) -> Sites:
        if self.spec.images is not None:
            task = _in_two_classes(self.spec.images.task())
            return Sites(task, np.repeat([False, True], list(map(len, task.cases.classes))))
        simulation, phantom = self.spec.simulation, self.spec.simulation.phantom()
        count = simulation.present + simulation.absent
        each = 4 * (simulation.views * simulation.rays + simulation.size**2)
        limits.require_memory(each * count / len(phantom.sites), "the images", "use fewer sites")
        truth = draw_truth(
            present=simulation.present,
            absent=simulation.absent,
            sites=len(phantom.sites),
            seed=self.seed,
        )
        images = phantom.images(truth, simulation.filters[name], seed=self.seed)
        lesioned, target = truth.ravel()[:count], simulation.target(phantom, name)
        task = simulated_task(images.patches(simulation.patch), lesioned, target)
        return Sites(task, lesioned, images)

    @shared()
    def unwindowed(self) -> Evaluation:
        """The model on the user's images, which tests their premises."""
        task = self.spec.posed(self.sites(OWN_IMAGES).task)
        found = evaluate_task(
            self.spec.observer.build(task.target), task, self.spec.confidence, self.seed
        )
        if found.status in NOT_THE_SIGNAL:
            raise PremiseError(
                f"the classes do not differ by the signal (the status is {found.status!r}); check "
                "that present and absent are not swapped, and the signal's place and contrast"
            )
        return found

    def require_sound_images(self) -> None:
        if self.spec.images:
            self.unwindowed()

    def script(self, reader: str) -> Script:
        for block, (practice, name, level) in enumerate(self.spec.sets):
            truth = self.sites(name).truth
            for place, (case, orientation) in enumerate(self._order(reader, block, name)):
                shown = {"filter": name, "level": level, "case": case, "orientation": orientation}
                yield Step(block, place, len(truth), practice, shown | {"truth": int(truth[case])})

    def _order(self, reader: str, block: int, name: str) -> list[tuple[int, int]]:
        """Each case of a set, with the orientation of its image."""
        _, truth, images = self.sites(name)
        count, start = len(images.pixels if images else truth), seeds.reader_start(reader) + block
        order = shuffled(count, seed=self.seed, stream=Stream.CASE_ORDER, start=start).tolist()
        if images is None:
            return [(case, 0) for case in order]
        # The orientations are the same for all readers, as on the paper's films.
        turns = shuffled(
            8 * -(-count // 8), seed=self.seed, stream=Stream.ORIENTATIONS, start=block
        )
        cases = []
        for image in order:
            orientation = int(turns[image]) % 8
            rows, columns = images.oriented(orientation).sites.T
            for site in np.lexsort((columns, rows)).tolist():  # in reading order
                cases.append((image * len(rows) + site, orientation))
        return [each for each in cases if each[0] < len(truth)]

    def _site(self, stimulus: Stimulus) -> tuple[Array, Array]:
        """The image as it is turned, and the site's position in it."""
        (task, truth, images), case = self.sites(stimulus["filter"]), stimulus["case"]
        if images is None:
            side, cases = int(truth[case]), task.cases
            region = cases.classes[side].pixels[case - side * len(cases.absent)]
            return region, (np.array(region.shape) - 1) / 2
        turned = images.oriented(stimulus["orientation"])
        image, site = divmod(case, len(turned.sites))
        return turned.pixels[image], turned.sites[site]

    def picture(self, stimulus: Stimulus) -> Greys:
        shown = self.spec.windows.window(stimulus["level"]).apply(self._site(stimulus)[0])
        return np.pad(shown, _MARGIN, constant_values=SURROUND)

    def marks(self, stimulus: Stimulus) -> Array:
        """Four ticks that point at the site from outside its pedestal, or outside the image."""
        image, site = self._site(stimulus)
        shape = image.shape[0] + 2 * _MARGIN, image.shape[1] + 2 * _MARGIN
        y, x = map(np.abs, offsets(shape, (site[0] + _MARGIN, site[1] + _MARGIN)))
        reach = np.full(2, self.spec.simulation.pedestal_diameter / 2 + 3)
        if self.spec.images:
            reach = np.array(image.shape) / 2 + 2
        upright = (x < 1) & (y > reach[0]) & (y <= reach[0] + _TICK)
        return np.asarray(upright | (y < 1) & (x > reach[1]) & (x <= reach[1] + _TICK))


def _in_two_classes(task: Task) -> Task:
    """Inserts a signal in every other image: a reader must not meet one both with and without."""
    if not task.cases.inserted:
        return task
    absent, odd = task.cases.absent[::2], task.cases.absent[1::2]
    present = replace(odd, pixels=odd.pixels + task.target.signal)
    cases = replace(task.cases, absent=absent, present=present)
    return replace(task, cases=cases, region_mean="seen")
