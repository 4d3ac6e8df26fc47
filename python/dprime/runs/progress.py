"""A progress bar, which shows only where a person is looking."""

import contextlib
import sys
from collections.abc import Callable, Iterator

#: Takes the number of pieces that are done, and the number of all.
Progress = Callable[[int, int], None]


@contextlib.contextmanager
def progress_bar(*, wanted: bool) -> Iterator[Progress]:
    if not (wanted and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
        yield lambda done, total: None
        return
    import rich.progress
    from rich.console import Console

    console = Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Preparing", total=None)
        yield lambda done, total: bar.update(
            task,
            completed=done,
            total=total,
            description="Running" if done < total else "Reporting",
        )
