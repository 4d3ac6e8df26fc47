"""One reader going through an experiment, with or without a browser."""

import datetime
import os
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from dprime import _arguments as check
from dprime import seeds
from dprime.errors import InputError, SpecError
from dprime.experiments.database import NAME, Database, Trial
from dprime.experiments.design import Design, Greys, Step
from dprime.experiments.resuming import record_of, with_trials
from dprime.specs import kinds
from dprime.specs.kinds.experiment import ExperimentSpec
from dprime.specs.loading import Source, load_spec


class Outcome(NamedTuple):
    """`correct` is None if the answer was not recorded, or the experiment gives no feedback."""

    recorded: bool
    correct: bool | None = None


class Sitting:
    """Goes on from the reader's last answer in the folder `out`, or begins there."""

    def __init__(self, spec: Source, reader: str, out: str | os.PathLike[str]) -> None:
        loaded = load_spec(spec)
        if not isinstance(loaded, ExperimentSpec):
            raise SpecError(f"a {loaded.kind} study has no readers; use forced-choice or rating")
        self.reader = unicodedata.normalize("NFC", reader).strip()
        if not 0 < len(self.reader) <= 200 or not self.reader.isprintable():
            raise InputError(f"reader is {reader!r}; give a printable name of up to 200 characters")

        folder, design = Path(out), kinds.part(loaded.kind, "design")
        found = with_trials(loaded, folder)
        if found.database is None:
            found = found.fitted_to_images()
            found = found.model_copy(update={"seed": seeds.draw()} if found.seed is None else {})
            # A spec whose stimuli cannot be drawn must not claim the folder.
            trial = design(found)
            trial.require_sound_images()
            trial.picture(next(trial.script(self.reader)).stimulus)
            Database(folder / NAME).begin(record_of(found))
            found = with_trials(loaded, folder)  # another process may have begun it first
        self.design: Design[Any] = design(found)
        self._database = Database(found.database or folder / NAME)
        self._script = self.design.script(self.reader)
        self._step: Step | None = next(self._script)
        self._answered = 0

    def current(self) -> tuple[int, Step | None]:
        """The number of the trial to answer, and the trial, which is None after the last.

        It follows the database, so that another process's answers count too.
        """
        for trial in self._database.trials(self.reader, self._answered):
            try:
                self._step = self._script.send(trial.response)
            except StopIteration:
                self._step = None
            self._answered += 1
        return self._answered, self._step

    def picture(self, number: int) -> Greys:
        """The grey levels of the current trial, or of an earlier one rebuilt from its record."""
        now, step = self.current()
        check.integer("number", number, most=now - (step is None))
        if step is not None and number == now:
            return self.design.picture(step.stimulus)
        return self.design.picture(self._database.trials(self.reader, number)[0].stimulus)

    def answer(self, number: int, response: int, response_ms: float | None = None) -> Outcome:
        """Commits a response, counted from 1, if `number` is that of the current trial."""
        response = check.integer("response", response, least=1, most=len(self.design.choices))
        time = None if response_ms is None else check.number("response_ms", response_ms, least=0)
        now, step = self.current()
        if step is None or check.integer("number", number) != now:
            return Outcome(False)
        stamp = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        trial = Trial(
            self.reader, now, step.block, step.practice, step.stimulus, response, time, stamp
        )
        if not self._database.add(trial):
            return Outcome(False)
        return Outcome(True, self.design.feedback(step.stimulus, response))
