"""The trials and pictures of the experiment of Judy and Swensson (1987)."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dprime import limits
from dprime._support import seeds
from dprime._support.arguments import Array, Floats
from dprime._support.seeds import Stream
from dprime._support.shared import shared
from dprime.cases import Cases
from dprime.ct import PedestalImages, draw_truth
from dprime.errors import PremiseError
from dprime.evaluation import Evaluation
from dprime.evaluation.task import Task
from dprime.experiments.design import (
    SURROUND,
    Design,
    Greys,
    Marks,
    Script,
    Step,
    Stimulus,
    kept_for_practice,
    ticks,
)
from dprime.experiments.model import (
    OwnImages,
    expected_signal,
    judged_by_model,
    mean_lesion,
    require_lesion_at_center,
)
from dprime.noise.white import shuffled
from dprime.pixels.geometry import central_box, middle
from dprime.sources.tasks import simulated_target, simulated_task
from dprime.specs.backgrounds import surroundings
from dprime.specs.kinds.rating import RatingSpec
from dprime.specs.sites import OWN_IMAGES

_MARGIN = 8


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
        #: Whether the practice has images of its own, as it must if it gives feedback.
        self.practice_apart = spec.feedback and bool(spec.windows.practice_levels)

    @property
    def block_lengths(self) -> list[int]:
        return [len(self.sites(name, practice).truth) for practice, name, _ in self.spec.sets]

    def sites(self, name: str, practice: bool = False) -> Sites:
        apart = practice and self.practice_apart
        return self._own(apart) if self.spec.images else self._simulated(name, apart)

    @shared(keep=2)
    def _own(self, practice: bool) -> Sites:
        task = self._images().task
        if self.practice_apart:
            classes = task.cases.classes
            kept = max(2, kept_for_practice(min(map(len, classes))))
            parts = [each[-kept:] if practice else each[:-kept] for each in classes]
            task = replace(task, cases=Cases.of(parts, task.cases.spacing))
        return Sites(task, np.repeat([False, True], list(map(len, task.cases.classes))))

    @shared()
    def _images(self) -> OwnImages:
        assert self.spec.images is not None
        own = OwnImages.of(self.spec.images)
        return own._replace(task=_in_two_classes(own.task))

    @shared(keep=64)
    def _simulated(self, name: str, practice: bool) -> Sites:
        seed = seeds.derived(self.seed, images=practice)
        simulation, phantom = self.spec.simulation, self.spec.simulation.phantom()
        count = simulation.present + simulation.absent
        each = 4 * (simulation.views * simulation.rays + simulation.size**2)
        limits.require_memory(each * count / len(phantom.sites), "the images", "use fewer sites")
        truth = draw_truth(
            present=simulation.present,
            absent=simulation.absent,
            sites=len(phantom.sites),
            seed=seed,
        )
        images = phantom.images(truth, simulation.filters[name], seed=seed)
        lesioned, target = truth.ravel()[:count], simulated_target(simulation, phantom, name)
        task = simulated_task(images.patches(simulation.patch), lesioned, target)
        return Sites(task, lesioned, images)

    @shared()
    def unwindowed(self) -> Evaluation:
        task = self.sites(OWN_IMAGES).task
        task.cases.require_sound()
        require_lesion_at_center([self._images()])
        return judged_by_model(self.spec, task, self.seed, self.spec.zoom)

    def require_sound_images(self) -> None:
        if self.spec.images:
            self.unwindowed()

    def require_visible_signal(self) -> None:
        """A window may hide the signal on purpose, but not every window."""
        for name in self.spec.filters:
            pictures = (self._expected(name, level) for level in self.spec.windows.levels)
            if not any((present != absent).any() for present, absent in pictures):
                value = np.median(self._noiseless(name)[1])
                raise PremiseError(
                    f"the signal would be invisible in every window, since it lies among values "
                    f"of about {value:.4g}; check windows.levels and windows.width"
                )

    def script(self, reader: str) -> Script:
        for block, (practice, name, level) in enumerate(self.spec.sets):
            sites = self.sites(name, practice)
            common = {"filter": name, "level": level} | ({"practice": True} if practice else {})
            for place, (case, orientation) in enumerate(self._order(reader, block, sites)):
                own = {"case": case, "orientation": orientation, "truth": int(sites.truth[case])}
                yield Step(block, place, len(sites.truth), practice, common | own)

    def _order(self, reader: str, block: int, sites: Sites) -> list[tuple[int, int]]:
        """Each case of a set, with the orientation of its image."""
        _, truth, images = sites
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
        task, truth, images = self.sites(stimulus["filter"], stimulus.get("practice", False))
        case = stimulus["case"]
        if images is None:
            side, cases = int(truth[case]), task.cases
            region = cases.classes[side].pixels[case - side * len(cases.absent)]
            return region, np.array(middle(region.shape))
        turned = images.oriented(stimulus["orientation"])
        image, site = divmod(case, len(turned.sites))
        return turned.pixels[image], turned.sites[site]

    def picture(self, stimulus: Stimulus) -> Greys:
        shown = self.spec.windows.window(stimulus["level"]).apply(self._site(stimulus)[0])
        return np.pad(shown, _MARGIN, constant_values=SURROUND)

    def marks(self, stimulus: Stimulus) -> Marks:
        """Four ticks that point at the site from outside its pedestal, or outside the image."""
        image, site = self._site(stimulus)
        shape = image.shape[0] + 2 * _MARGIN, image.shape[1] + 2 * _MARGIN
        reach = np.full(2, self.spec.simulation.pedestal_diameter / 2 + 3)
        if self.spec.images:
            reach = np.array(image.shape) / 2 + 2
        return ticks(shape, (site[0] + _MARGIN, site[1] + _MARGIN), (reach[0], reach[1]))

    @shared(keep=32)
    def _noiseless(self, name: str) -> tuple[Floats, Floats]:
        """A site with a lesion and without. Of the user's images, their mean stands in for it."""
        if self.spec.images is None:
            simulation = self.spec.simulation
            room = min(min(simulation.grid), simulation.size - 1 - max(simulation.grid))
            size = 1 + 2 * min(round(simulation.pedestal_diameter), room)
            return simulation.phantom().expected_patches(simulation.filters[name], size)
        return self._mean_sites(expected_signal)

    @shared(keep=2)
    def _mean_sites(self, lesion: Callable[[Task], Floats]) -> tuple[Floats, Floats]:
        task = self.sites(OWN_IMAGES).task
        near = central_box(task.target.shape, surroundings(task.target.shape, task.target.diameter))
        absent = task.cases.absent.pixels[:, *near].mean(axis=0, dtype=np.float64)
        return absent + lesion(task)[near], absent

    def _expected(self, name: str, level: float) -> Greys:
        """The lesion is that which the present images show, if there are any."""
        has_present = self.spec.images is not None and self.spec.images.present is not None
        sites = self._mean_sites(mean_lesion) if has_present else self._noiseless(name)
        return np.asarray(self.spec.windows.window(level).apply(np.array(sites)))

    def example(self, stimulus: Stimulus) -> dict[str, Greys]:
        present, absent = self._expected(stimulus["filter"], stimulus["level"])
        return {"With a lesion": present, "Without": absent}

    def explanation(self, stimulus: Stimulus) -> str:
        present, absent = self._noiseless(stimulus["filter"])
        change, invert = (present - absent).ravel(), self.spec.windows.invert
        look = "dark" if (change[np.abs(change).argmax()] < 0) != invert else "bright"
        simulation = self.spec.simulation
        disc = "bright" if (simulation.pedestal > simulation.background) != invert else "dark"
        place = (
            "where the ticks point"
            if self.spec.images
            else f"in the {disc} disc that the ticks point at"
        )
        return f"A lesion is a {look} spot {place}. The sites that you rate are noisier."

    def best_response(self, stimulus: Stimulus) -> int:
        return self.spec.categories if stimulus["truth"] else 1

    def feedback(self, step: Step, response: int) -> tuple[bool, str] | None:
        if not (step.practice and self.spec.feedback):
            return None
        truth = bool(step.stimulus["truth"])
        right = (2 * response > self.spec.categories + 1) == truth
        return right, "There was a lesion" if truth else "There was no lesion"


def _in_two_classes(task: Task) -> Task:
    """Inserts a signal in every other image: a reader must not meet one both with and without."""
    if not task.cases.inserted:
        return task
    absent, odd = task.cases.absent[::2], task.cases.absent[1::2]
    present = replace(odd, pixels=odd.pixels + task.target.signal)
    cases = replace(task.cases, absent=absent, present=present)
    return replace(task, cases=cases, region_mean="seen")
