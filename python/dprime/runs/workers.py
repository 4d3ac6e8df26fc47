"""Shares out a study's pieces among threads or the workers of a cluster."""

import contextlib
import uuid
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent import futures
from pathlib import Path
from typing import Any

from dprime import _core, limits
from dprime._support.machine import default_threads
from dprime._support.messages import concerning
from dprime._support.shared import lock_for
from dprime.errors import InputError, InputTypeError
from dprime.runs.checkpoints import Checkpoints
from dprime.runs.progress import Progress
from dprime.sources.provenance import checksum
from dprime.specs import kinds
from dprime.specs.sections import Spec
from dprime.studies.study import Study

_IN_FLIGHT = 4096
#: No worker reads these inputs, and a database grows while its readers go on answering.
_READ_BY_THE_CALLER = ("database", "baseline")


def run_pieces(
    study: Study[Any],
    threads: int,
    executor: Any,
    checkpoints: Checkpoints | None,
    progress: Progress,
    checksums: Mapping[str, str],
) -> list[Any]:
    """`checksums` are the record's, which an executor's workers must find too."""
    pieces = study.pieces()
    limits.require_at_most(len(pieces), limits.PIECES, "the number of pieces")
    stored = (checkpoints.load(index) if checkpoints else None for index in range(len(pieces)))
    outputs = {
        index: output
        for index, output in enumerate(stored)
        if output is not None and study.still_holds(pieces[index], output)
    }
    waiting = {index: piece for index, piece in enumerate(pieces) if index not in outputs}
    progress(len(outputs), len(pieces))
    with contextlib.closing(_finished(study, waiting, threads, executor, checksums)) as finished:
        for index, output in finished:
            outputs[index] = output
            if checkpoints:
                checkpoints.store(index, output)
            progress(len(outputs), len(pieces))
    return [outputs[index] for index in range(len(pieces))]


def _finished(
    study: Study[Any],
    pieces: Mapping[int, Any],
    threads: int,
    executor: Any,
    checksums: Mapping[str, str],
) -> Generator[tuple[int, Any], None, None]:
    if study.calls_function and executor is None:
        yield from ((index, study.run_piece(piece)) for index, piece in pieces.items())
        return
    waiting, running = list(pieces.items())[::-1], dict[futures.Future[Any], int]()
    with _workers(study, threads, len(waiting), executor, checksums) as submit:
        try:
            while waiting or running:
                while waiting and len(running) < _IN_FLIGHT:
                    index, piece = waiting.pop()
                    running[submit(piece)] = index
                for future in futures.wait(running, 0.5, futures.FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            for future in running:
                future.cancel()


@contextlib.contextmanager
def _workers(
    study: Study[Any], threads: int, pieces: int, executor: Any, checksums: Mapping[str, str]
) -> Iterator[Callable[[Any], futures.Future[Any]]]:
    if executor is None:
        at_once = max(1, min(threads, pieces, study.pieces_at_once))
        pool, share = futures.ThreadPoolExecutor(at_once, "dprime"), round(threads / at_once)
        try:
            yield lambda piece: pool.submit(_run_piece, study, share, piece)
        finally:
            pool.shutdown(wait=False)  # Ctrl-C must not wait for a piece
        return
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if not isinstance(executor, futures.Executor):
        raise InputTypeError(f"executor is {executor!r}; give an Executor or a Dask client")
    run = (uuid.uuid4().hex, _core.VERSION, checksums, study.spec)
    yield lambda piece: executor.submit(_run_remotely, *run, piece)


def _run_piece(study: Study[Any], threads: int, piece: Any) -> Any:
    with default_threads(threads):
        return study.run_piece(piece)


_remote_studies: dict[str, Study[Any]] = {}


def _run_remotely(
    run_id: str, version: str, checksums: Mapping[str, str], spec: Spec, piece: Any
) -> Any:
    """A worker keeps the latest run's study, so that its pieces share their set-up."""
    with lock_for(_remote_studies):
        if (study := _remote_studies.get(run_id)) is None:
            _remote_studies.clear()
            _require_as_recorded(spec, version, checksums)
            study = _remote_studies[run_id] = kinds.part(spec.kind, "study")(spec)
    return _run_piece(study, 1, piece)


def _require_as_recorded(spec: Spec, version: str, checksums: Mapping[str, str]) -> None:
    if version != _core.VERSION:
        raise InputError(
            f"a worker has dprime {_core.VERSION}, and this run has {version}; install the same "
            "release on every worker"
        )
    for name, section, key in spec.inputs():
        # A value from Python travels with the spec.
        if isinstance(path := getattr(section, key), Path) and name not in _READ_BY_THE_CALLER:
            with concerning(f"a worker's copy of the input {name}"):
                if checksum(section, key) != checksums[name]:
                    raise InputError(
                        f"{path} differs from the one with which the run began; give every "
                        "worker the same files"
                    )
