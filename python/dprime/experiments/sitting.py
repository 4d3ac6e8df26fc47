"""One reader going through an experiment, with or without a browser."""

from __future__ import annotations

import datetime
import os
import statistics
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from dprime._support import arguments as check
from dprime._support import seeds
from dprime.errors import InputError, SpecError
from dprime.experiments.database import NAME, Database, Trial, Unsaved
from dprime.experiments.design import Design, Greys, Step
from dprime.experiments.resuming import (
    design_of,
    for_folder,
    record_of,
    require_replayed,
    require_same_stimuli,
    with_same_scale,
    with_trials,
)
from dprime.report import words
from dprime.sources.fitting import fitted_to_images
from dprime.specs import kinds
from dprime.specs.kinds.experiment import MOST_ZOOM, ExperimentSpec
from dprime.specs.loading import Source, load_spec
from dprime.storage.records import Record

# A reader's time for a trial until their own pace is known, and the page's own pauses.
_USUAL_SECONDS, _PAUSE_SECONDS = 1.5, 0.6


class Outcome(NamedTuple):
    """`correct` is None if the answer was not recorded, or the trial gives no feedback."""

    recorded: bool
    correct: bool | None = None


class Sitting:
    """One reader's way through an experiment, for a program that shows the pictures itself.

    It goes on from the reader's last answer in the folder, or begins there.

    Parameters
    ----------
    spec : str, path, dict or Spec
        The experiment, as `load_spec` takes it.
    reader : str
        The reader's name. Names that differ only in capitals or spacing are one reader.
    out : str, path or None
        The folder of the trial database. With None, nothing is stored.

    Examples
    --------
    >>> import dprime as dp
    >>> sitting = dp.Sitting("two-minutes", "a script", None)
    >>> number, step = sitting.current()
    >>> sitting.answer(number, response=1).recorded
    True
    """

    def __init__(self, spec: Source, reader: str, out: str | os.PathLike[str] | None) -> None:
        loaded = for_folder(load_spec(spec), spec, out, reading=True)
        if not isinstance(loaded, ExperimentSpec):
            raise SpecError(
                f"a {loaded.kind} study has no readers; use forced-choice, image-choice or rating"
            )
        name = unicodedata.normalize("NFC", reader).strip()
        if not 0 < len(name) <= 200 or not name.isprintable():
            raise InputError(f"reader is {reader!r}; give a printable name of up to 200 characters")
        self.is_preview = out is None
        if out is None:
            self._database: Database = Unsaved()
            self.design = _rehearsed(loaded)
            self._database.begin(record_of(self.design), None)
        else:
            self._database = Database(loaded.database or (Path(out) / NAME).resolve())
            self.design = self._opened(loaded, Path(out))
        self.reader = name
        self._scale = self.design.scale()
        self._checked: Record | None = None
        self._rewind()
        self.current()  # answers that cannot be replayed are refused at once
        self._undoable = self._answered[-1] if self._answered and not self._told else None

    def _opened(self, spec: ExperimentSpec, folder: Path) -> Design[Any]:
        """Until the first answer, a corrected spec takes the place of the folder's."""
        while (earlier := self._database.record()) is None or not self._database.progress():
            design = _rehearsed(with_trials(spec, folder))
            if self._database.begin(record_of(design), earlier):
                return design
        return design_of(with_trials(spec, folder))

    def _rewind(self) -> None:
        self._script = self.design.script(self.reader)
        self._step: Step | None = next(self._script)
        self._answered: list[Trial] = []
        self._told = False  # whether the last answer had feedback

    def current(self) -> tuple[int, Step | None]:
        """The number of the trial to answer, and the trial, which is None after the last.

        It follows the database, so that another process's answers count too.
        """
        if not self._answered and (known := self._database.as_known(self.reader)) != self.reader:
            self.reader = known
            self._rewind()
        last = self._answered[-1:]
        trials = self._database.trials(self.reader, len(self._answered) - len(last))
        if trials[: len(last)] != last:  # it has been taken back
            self._rewind()
            return self.current()
        for trial in trials[len(last) :]:
            require_replayed(trial, self._step, self._database.path)
            self._told = bool(self._step and self.design.feedback(self._step, trial.response))
            try:
                self._step = self._script.send(trial.response)
            except StopIteration:
                self._step = None
            self._answered.append(trial)
        return len(self._answered), self._step

    def picture(self, number: int) -> Greys:
        """Returns the 8-bit grey levels of a trial, as an array of (rows, columns).

        Parameters
        ----------
        number : int
            The number of the current trial or of an earlier one, counted from 0.
        """
        now, step = self.current()
        check.integer("number", number, most=now - (step is None))
        shown = step if step is not None and number == now else self._answered[number]
        return self.design.picture(shown.stimulus)

    def answer(
        self, number: int, response: int, response_ms: float | None = None, zoom: int | None = None
    ) -> Outcome:
        """Commits a response, if it is to the current trial.

        Parameters
        ----------
        number : int
            The number of the trial that was shown.
        response : int
            The chosen field or rating, counted from 1.
        response_ms : float, optional
            The time from the picture's appearance to the response.
        zoom : int, optional
            The zoom at which the picture was shown, if it was not the spec's.

        Returns
        -------
        Outcome
            Its `recorded` says whether the answer was stored. Its `correct` is None unless the
            trial gives feedback.
        """
        response = check.integer("response", response, least=1, most=len(self.design.choices))
        time = None if response_ms is None else check.number("response_ms", response_ms, least=0)
        zoom = self.design.spec.zoom if zoom is None else zoom
        shown = {"zoom": check.integer("zoom", zoom, least=1, most=MOST_ZOOM)}
        now, step = self.current()
        if step is None or check.integer("number", number) != now:
            return Outcome(False)
        stamp = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        where = self.reader, now, step.block, step.practice
        trial = Trial(*where, step.stimulus | shown, response, time, stamp)
        if not self._database.add(trial, self._own_record):
            return Outcome(False)
        feedback = self.design.feedback(step, response)
        self._undoable = None if feedback else trial
        return Outcome(True, feedback and feedback[0])

    def _own_record(self, record: Record) -> Record:
        """Another process may have put its spec in a folder that had no answers."""
        if record != self._checked:
            require_same_stimuli(self.design.spec, record, self._database.path)
            self._checked = with_same_scale(record, self._scale, self._database.path)
        return self._checked

    @property
    def undoable(self) -> Trial | None:
        """The answer last given or resumed from, if it had no feedback and none has followed."""
        return self._undoable if [self._undoable] == self._answered[-1:] else None

    def undo(self) -> bool:
        """Takes back that answer, so that its trial is shown again. False if there is none."""
        trial, self._undoable = self._undoable, None
        return trial is not None and self._database.remove_last(trial)

    @property
    def path(self) -> Path:
        """The trial database."""
        return self._database.path

    def minutes_left(self) -> float:
        """At the pace of the reader's latest answers."""
        times = [each.response_ms / 1000 for each in self._answered[-200:] if each.response_ms]
        pace = statistics.median(times) if len(times) >= 10 else _USUAL_SECONDS
        return (sum(self.design.block_lengths) - len(self._answered)) * (pace + _PAUSE_SECONDS) / 60

    def time_left(self) -> str:
        """The same in words."""
        minutes = self.minutes_left()
        if minutes < 120:
            return f"about {words.counted(max(1, round(minutes)), 'minute')}"
        return f"about {words.counted(round(minutes / 60), 'hour')}"

    def status(self) -> list[str]:
        """Sentences on who is new or resuming, and how far each reader is."""
        (now, step), total = self.current(), sum(self.design.block_lengths)
        if self.is_preview:
            return [
                f"This is a preview of {total:,} trials ({self.time_left()}). Nothing is saved."
            ]
        own = f"is resuming at trial {now + 1:,} of" if now else "is a new reader, at trial 1 of"
        own = f"{own} {total:,}, with {self.time_left()} to go"
        others = [
            f"{name} ({count:,} of {total:,})"
            for name, count in self._database.progress().items()
            if name != self.reader
        ]
        sentences = [f"{self.reader} {own if step else f'has finished all {total:,} trials'}."]
        if others:
            return [*sentences, f"Others in this folder: {words.listed(others)}."]
        if not now:
            folder = self._database.path.parent
            sentences.append(f"{folder} holds no answers yet, so this is a new experiment.")
        return sentences


def _rehearsed(spec: ExperimentSpec) -> Design[Any]:
    """Whatever would spoil the trials or their analysis is found before the first one."""
    seed = seeds.draw() if spec.seed is None else spec.seed
    fitted, _ = fitted_to_images(spec)
    design = design_of(fitted.model_copy(update={"seed": seed}))
    design.require_sound_images()
    design.require_visible_signal()
    first = next(design.script("")).stimulus
    design.picture(first)
    design.example(first)
    kinds.part(spec.kind, "study").rehearse(design)
    return design
