"""Runs any study: its pieces on threads or a cluster, with progress and resuming."""

from __future__ import annotations

import copy
import functools
import os
import uuid
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dprime import _core
from dprime._support import seeds
from dprime._support.machine import default_threads, info, thread_count
from dprime.experiments.database import NAME as DATABASE
from dprime.experiments.resuming import for_folder, with_trials
from dprime.report import words
from dprime.runs.checkpoints import Checkpoints
from dprime.runs.folder import ResultFolder
from dprime.runs.progress import Progress, progress_bar
from dprime.runs.result import Result
from dprime.runs.workers import run_pieces
from dprime.sources.fitting import fitted_to_images
from dprime.sources.provenance import checksum, input_files, measured_volumes
from dprime.specs import kinds
from dprime.specs.kinds.experiment import ExperimentSpec
from dprime.specs.loading import Source, earlier_run, load_spec
from dprime.specs.sections import Spec
from dprime.storage import writing
from dprime.storage.records import FORMAT, RECORD, Record
from dprime.studies.study import Findings, Study

#: The one kind of code that a study can test for changes, and so resume.
_PROCESS = "process"


def run(
    spec: Source,
    *,
    seed: int | None = None,
    threads: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    executor: Any = None,
) -> Result:
    """Runs a study. Its tables do not depend on the threads or the executor.

    Parameters
    ----------
    spec : str, path, dict or Spec
        A preset's name, a TOML file, a result's run.json, a dictionary or a loaded spec.
    seed : int, optional
        The seed, in place of the spec's.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.
    out : str or path, optional
        The folder in which to save the result. An interrupted run goes on from there.
    overwrite : bool
        Whether to replace other results in `out`, or edited ones.
    executor : concurrent.futures.Executor or Dask client, optional
        Where to run the study's pieces. The default is local threads.

    Returns
    -------
    Result
        The `summary` and the `tables`.

    Examples
    --------
    >>> import dprime as dp
    >>> noise, signal = {"betas": [3], "shape": 128}, {"diameters": [8, 16, 32]}
    >>> spec = {"kind": "contrast-detail", "fields": 0, "noise": noise, "signal": signal}
    >>> dp.run(spec).tables["slopes"].set_index("observer")["slope"].round(1)["ideal"].item()
    0.5
    """
    changes = {} if seed is None else {"seed": seed}
    return execute(spec, changes, threads=threads, out=out, executor=executor, overwrite=overwrite)


def execute(
    source: Source,
    changes: dict[str, Any],
    *,
    threads: int | None = None,
    out: str | os.PathLike[str] | None = None,
    executor: Any = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """A run that waits for the user's function shows its progress, unless the caller does."""
    threads, spec = thread_count(threads), load_spec(source, changes)
    with progress_bar(wanted=progress is None and _PROCESS in spec.code_keys()) as own:
        folder = None if out is None else Path(out)
        return _executed(spec, source, folder, overwrite, threads, executor, progress or own)


def _executed(
    spec: Spec,
    source: Source,
    folder: Path | None,
    overwrite: bool,
    threads: int,
    executor: Any,
    progress: Progress,
) -> Result:
    typed = spec.typed_names
    if isinstance(spec, ExperimentSpec):
        spec = with_trials(for_folder(spec, source, folder, reading=False), folder)
    with default_threads(threads):
        spec, found_files = fitted_to_images(spec)
    record, checkpoints = _record(spec, folder), None
    seed, inputs = seeds.draw() if spec.seed is None else spec.seed, input_files(spec)
    if isinstance(source, str | os.PathLike) and Path(source).suffix == ".toml":
        inputs.append(Path(source).resolve())
    if folder is not None:
        seed, checkpoints = _begun_in(ResultFolder(folder, inputs), spec, record, seed, overwrite)
    spec, record = spec.model_copy(update={"seed": seed}), _seeded(record, seed)
    try:
        findings = _findings(spec, threads, executor, checkpoints, progress, record["inputs"])
        notes = [*spec.notes, *_changes_since(earlier_run(source), record)]
        record["summary"], record["further"] = words.briefly(findings.summary, notes)
        record["grid"] = [list(row) for row in findings.grid]
        record |= {"conventions": findings.conventions, "premises": findings.premises}
        if findings.holds is not None:
            record["holds"] = findings.holds
        if executor is not None:  # the workers may have other processors and builds
            record |= {"instruction_set": None, "fftw": None}
        documents = functools.partial(_documents, spec, findings, record, found_files, typed)
        result = Result(findings.tables, findings.arrays, record, documents, inputs, spec)
        if folder is not None:
            _core.release_freed_memory()  # the report should not pile on top of the study's
            with default_threads(threads):
                result.save(folder, overwrite=overwrite)
        if checkpoints is not None:
            checkpoints.discard()
    except Exception:
        if checkpoints is not None:
            checkpoints.discard(only_if_empty=True)
        raise
    return result


def _begun_in(
    folder: ResultFolder, spec: Spec, record: Record, seed: int, overwrite: bool
) -> tuple[int, Checkpoints | None]:
    """The seed to use and the place for finished pieces, if the folder is free for this study."""
    # Without a seed of its own, a study keeps that of its result in the folder.
    if spec.seed is None and (earlier := folder.earlier):
        seed = earlier["seed"] if folder.holds(_seeded(record, earlier["seed"])) else seed
    folder.require_free(_seeded(record, seed), overwrite=overwrite)
    if spec.code_keys() - {_PROCESS}:  # no later run could use its pieces, or would clear them away
        writing.write_files(folder.path, {})  # a read-only folder is reported before the work
        return seed, None
    checkpoints = Checkpoints(folder.path, writing.fingerprint(record | {"function_run": None}))
    return checkpoints.seed(seed), checkpoints


def _findings(
    spec: Spec,
    threads: int,
    executor: Any,
    checkpoints: Checkpoints | None,
    progress: Progress,
    checksums: dict[str, str],
) -> Findings:
    with default_threads(threads):
        study: Study[Any] = kinds.part(spec.kind, "study")(spec)
        outputs = run_pieces(study, threads, executor, checkpoints, progress, checksums)
        _core.release_freed_memory()
        return study.combine(outputs)


def _record(spec: Spec, folder: Path | None) -> Record:
    keys = spec.model_dump(mode="json")
    if folder is not None and keys.get("database") == str((folder / DATABASE).resolve()):
        keys["database"] = DATABASE  # so that the folder can move
    # Code in the spec may have changed without a trace, so no two such runs are the same.
    unique = {"function_run": uuid.uuid4().hex} if spec.code_keys() else {}
    volumes = measured_volumes(spec)
    techniques = {name: volume.technique for name, volume in volumes.items()}
    return {
        "format": FORMAT,
        "version": _core.VERSION,
        "generator": _core.GENERATOR_VERSION,
        "instruction_set": _core.instruction_set(),
        "fftw": info()["FFTW"],
        "kind": spec.kind,
        "seed": spec.seed,
        "spec": keys,
        "inputs": {name: checksum(section, key) for name, section, key in spec.inputs()},
        "inverted": any(volume.inverted for volume in volumes.values()),
        "technique": {name: each._asdict() for name, each in techniques.items() if each},
    } | unique


def _seeded(record: Record, seed: int) -> Record:
    return record | {"seed": seed, "spec": record["spec"] | {"seed": seed}}


def _changes_since(earlier: Record | None, record: Record) -> list[str]:
    """Why a run from an earlier record may not repeat it."""
    if earlier is None:
        return []
    notes, now = [], record["inputs"]
    if changed := [key for key, digest in earlier["inputs"].items() if now.get(key) != digest]:
        inputs = f"input {changed[0]} has"
        if len(changed) > 1:
            inputs = f"inputs {words.some(changed)} have"
        notes.append(f"The {inputs} changed since the recorded run.")
    if earlier["generator"] != record["generator"]:
        notes.append(
            f"The recorded run used generator {earlier['generator']} and this one uses "
            f"{record['generator']}, so the same seed gave other noise."
        )
    for note in notes:
        warnings.warn(note, stacklevel=4)
    return notes


def _documents(
    spec: Spec, findings: Findings, record: Record, further: dict[str, bytes], inputs: Sequence[str]
) -> dict[str, bytes]:
    from dprime.report.page import render  # Matplotlib loads only for a report

    sheets = kinds.part(spec.kind, "sheets")(spec, findings)
    plots = kinds.part(spec.kind, "figures")(spec, findings)
    title = spec.title or kinds.KINDS[spec.kind].title
    shown = record | {"spec": _without_paths(record["spec"], spec), "input_names": inputs}
    return render(title, shown, findings.tables, sheets, plots) | further


def _without_paths(keys: dict[str, Any], spec: Spec) -> dict[str, Any]:
    """Reports are passed on, and any part of a resolved path can name a user or a patient."""
    keys = copy.deepcopy(keys)
    for name, section, key in spec.inputs():
        if isinstance(getattr(section, key), Path):
            holder: Any = keys
            for part in name.split(".")[:-1]:
                holder = holder[int(part) if part.isdecimal() else part]
            holder[key] = f"(the path is in {RECORD})"
    return keys
