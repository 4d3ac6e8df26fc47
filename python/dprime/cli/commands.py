"""The command line. Each command imports what it needs, so that --help is quick."""

import atexit
import contextlib
import gc
import glob
import io
import os
import re
import shlex
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from dprime import __version__
from dprime._support import machine
from dprime._support.messages import suggestion
from dprime.errors import DprimeError, MissingPackageError, SpecError

app = typer.Typer(
    help="Measure how detectable a signal is in noisy images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

SpecName = Annotated[
    str, typer.Argument(metavar="SPEC", help="A TOML file, a preset or a run.json.")
]
Out = Annotated[Path | None, typer.Option(help="The result folder. [default: results/NAME]")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace other results, or edited ones.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a value, as in noise.betas=[2,3]."),
]
Seed = Annotated[int | None, typer.Option(help="Replaces the spec's seed.")]
Column = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The file's name for this column.")
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A column that means nothing here.")
]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet.")]
Separator = Annotated[str | None, typer.Option(help="[default: that of the header]")]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark, . or ,")]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1252 or utf-16. [default: UTF-8]")]

_COLUMN_OPTIONS = (
    *("reader", "modality", "case", "cluster"),
    *("truth", "rating", "correct", "located", "amplitude", "total", "incorrect"),
)
_SERIES_HEADINGS = {
    "rows": "size",
    "pixel_mm": "pixel (mm)",
    "kvp": "kVp",
    "exposure_mas": "mAs",
    "ctdivol_mgy": "CTDIvol (mGy)",
    "thickness_mm": "thickness (mm)",
}


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        typer.echo(f"dprime {__version__}")
        raise typer.Exit


@app.command()
def run(
    spec: SpecName,
    out: Out = None,
    seed: Seed = None,
    threads: Annotated[int | None, typer.Option(help="[default: the cores available]")] = None,
    changes: Changes = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a study, or analyse an experiment's trials so far."""
    with _cluster(scheduler) as client:
        folder = _folder(out, Path(spec))
        _study(spec, _parsed(changes, seed), folder, overwrite, threads=threads, executor=client)


@app.command()
def phantom(
    scans: Annotated[list[Path], typer.Argument(metavar="SCAN...", help="Folders or files.")],
    out: Out = None,
    series: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="[default: each one with a phantom]")
    ] = None,
    slices: Annotated[str | None, typer.Option(metavar="16-30", help="[default: all]")] = None,
    spacing: Annotated[float | None, typer.Option(metavar="MM", help="The pixel size.")] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(help="An earlier result folder. If the tolerances fail, the status is 3."),
    ] = None,
    changes: Changes = None,
    overwrite: Overwrite = False,
) -> None:
    """Find a CT phantom's rods and uniform slices, and measure noise, resolution and d'."""
    from dprime.sources.export import phantom_spec

    keys = {"images.slices": slices, "images.spacing_mm": spacing, "baseline": baseline}
    given = {key: value for key, value in keys.items() if value is not None}
    spec, changed = phantom_spec(scans, series or [], given | _parsed(changes, None))
    _study(spec, changed, _folder(out, scans[0]), overwrite)


@app.command()
def new(name: Annotated[str, typer.Argument(metavar="KIND_OR_PRESET")]) -> None:
    """Print a commented spec to start from."""
    from dprime.specs import kinds

    if name not in (names := [*kinds.KINDS, *kinds.presets()]):
        raise SpecError(f"{name!r} is neither a kind nor a preset; {suggestion(name, names)}")
    typer.echo(kinds.starting_spec(name), nl=False)


@app.command()
def examples(folder: Annotated[Path, typer.Argument(help="Where to write the files.")]) -> None:
    """Write simulated data on which to try the other commands."""
    from dprime.cli.examples import write_examples

    typer.echo("\n".join(str(folder / name) for name in write_examples(folder)))


@app.command()
def roc(
    context: typer.Context,
    ratings: Annotated[Path, typer.Argument(help="A CSV file, a workbook, or iMRMC's file.")],
    out: Out = None,
    margin: Annotated[float | None, typer.Option(help="The loss that is tolerable.")] = None,
    reference: Annotated[str | None, typer.Option(help="The modality to compare against.")] = None,
    endpoint: Annotated[
        str | None,
        typer.Option(help="area, lroc_area, sensitivity, specificity or proportion_correct."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The lowest rating that is a positive call.")
    ] = None,
    algorithm: Annotated[
        str | None, typer.Option(metavar="READER", help="Compare it with the other readers.")
    ] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="Low ratings mean present.")] = False,
    reverse_reader: Annotated[
        list[str] | None, typer.Option(metavar="READER", help="The same for one reader.")
    ] = None,
    size_for: Annotated[
        float | None, typer.Option(metavar="DIFFERENCE", help="Plan a study from this pilot.")
    ] = None,
    power: Annotated[float | None, typer.Option(help="Of that study. [default: 0.8]")] = None,
    covariance: Annotated[str, typer.Option(help="jackknife or delong.")] = "jackknife",
    confidence: float = 0.95,
    reader: Column = None,
    modality: Column = None,
    case: Column = None,
    cluster: Column = None,
    truth: Column = None,
    rating: Column = None,
    correct: Column = None,
    located: Column = None,
    readers: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="The columns of single readers.")
    ] = None,
    present: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The truth of the present cases.")
    ] = None,
    ignore: Ignore = None,
    sheet: Sheet = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Analyse a reader study."""
    if reverse and reverse_reader:
        raise SpecError("give --reverse or --reverse-reader, and not both")
    spec = _as_spec("roc", context.params)
    spec["reverse"] = spec.pop("reverse_reader", reverse)
    _study(spec, {}, _folder(out, ratings), overwrite)


@app.command()
def threshold(
    context: typer.Context,
    trials: Annotated[Path, typer.Argument(help="A row for each trial, or for each level.")],
    out: Out = None,
    alternatives: Annotated[int, typer.Option(help="The choices in a trial.")] = 2,
    criterion: Annotated[float | None, typer.Option(help="d' at threshold. [default: 2]")] = None,
    intercept: Annotated[float | None, typer.Option(help="d' at zero. [default: fitted]")] = None,
    confidence: float = 0.95,
    unit: Annotated[
        str | None, typer.Option(help="linear, log10, log2, ln or db. [default: by the heading]")
    ] = None,
    amplitude: Column = None,
    correct: Column = None,
    total: Column = None,
    incorrect: Column = None,
    reader: Column = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Each value has its own threshold.")
    ] = None,
    ignore: Ignore = None,
    sheet: Sheet = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit thresholds to forced-choice trials from elsewhere."""
    _study(_as_spec("threshold", context.params), {}, _folder(out, trials), overwrite)


def _as_spec(kind: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options of a command that analyses a table are its spec's keys."""
    given = {key: value for key, value in options.items() if value not in (None, (), [])}
    columns = {role: given.pop(role) for role in _COLUMN_OPTIONS if role in given}
    keys = {key: value for key, value in given.items() if key not in ("out", "overwrite")}
    return {"kind": kind, "columns": columns} | keys


@app.command()
def read(
    spec: SpecName,
    reader: Annotated[str | None, typer.Option(metavar="NAME", help="Who is reading.")] = None,
    out: Annotated[Path | None, typer.Option(help="The folder for the trial database.")] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Try it, and store nothing.")] = False,
    seed: Seed = None,
    changes: Changes = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Open a human experiment in the browser, or go on with one."""
    from dprime.experiments.resuming import for_folder
    from dprime.experiments.sitting import Sitting
    from dprime.specs.loading import load_spec

    try:
        from dprime.experiments.server import serve
    except ModuleNotFoundError:
        raise MissingPackageError("dprime read needs: pip install starlette uvicorn") from None

    if not preview and (reader is None or out is None):
        raise SpecError("give --reader NAME and --out FOLDER, or --preview to store nothing")
    loaded = for_folder(load_spec(spec, _parsed(changes, seed)), spec, out, reading=True)
    sitting = Sitting(loaded, "Preview", None) if preview else Sitting(loaded, str(reader), out)
    options = [word for each in changes or [] for word in ("--set", each)]
    options += [] if seed is None else ["--seed", str(seed)]
    report = "" if preview else shlex.join(["dprime", "run", spec, *options, "--out", str(out)])

    def announce(address: str) -> None:
        saved = f"Every answer is saved at once in {sitting.path}.\nFor the report, run: {report}"
        lines = [f"Open {address}", *sitting.status(), *[saved] * (not preview)]
        typer.echo("\n".join([*lines, "Press Ctrl-C to stop."]))
        if browser:
            import webbrowser

            webbrowser.open(address)

    serve(sitting, port, announce, report)
    if not preview:
        typer.echo(f"\n{sitting.status()[0]}\nFor the report, run: {report}")


@app.command()
def info(
    path: Annotated[Path | None, typer.Argument(help="A folder, file or pattern.")] = None,
) -> None:
    """List the series at PATH. Without it, show the version and what it runs on."""
    if path is None:
        for name, value in machine.info().items():
            typer.echo(f"{name + ':':17}{value}")
        return
    from dprime.files.images import list_series

    table = list_series(path)
    table["rows"] = table["rows"].astype(str) + " x " + table.pop("columns").astype(str)
    cells = table.rename(columns=_SERIES_HEADINGS).replace("", None).dropna(axis=1, how="all")
    columns = [[str(name), *map(_cell, values.fillna("-"))] for name, values in cells.items()]
    typer.echo("\n".join(_aligned(list(zip(*columns, strict=True)))))


def _grid_lines(grid: Sequence[Sequence[str]]) -> list[str]:
    """A terminal has no room for the statuses, which follow the verdicts in brackets."""
    rows = [[name, *(re.sub(r" \(.*", "*", cell) for cell in cells)] for name, *cells in grid[1:]]
    starred = any(cell.endswith("*") for _, *cells in rows for cell in cells)
    note = ["* The report gives a status that qualifies this verdict."] if starred else []
    return ["", *_aligned([grid[0], *rows]), *note, ""] if grid else []


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _folder(out: Path | None, source: Path) -> Path:
    """A folder's name may hold dots, and a pattern is named after its own folder."""
    path = Path(os.path.abspath(source))  # noqa: PTH100  # a link keeps the user's name for it
    while glob.has_magic(path.name) and not path.exists():
        path = path.parent
    name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    return out or Path("results", name)


def _cell(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _parsed(changes: list[str] | None, seed: int | None) -> dict[str, Any]:
    from dprime.specs.loading import parse_change

    return dict(map(parse_change, changes or [])) | ({} if seed is None else {"seed": seed})


def _study(spec: Any, changes: dict[str, Any], out: Path, overwrite: bool, **options: Any) -> None:
    from dprime.runs.progress import progress_bar
    from dprime.runs.runner import execute

    with progress_bar(wanted=True) as progress:
        result = execute(spec, changes, out=out, overwrite=overwrite, progress=progress, **options)
    lines = [*result.summary, *_grid_lines(result.record["grid"])]
    typer.echo("\n".join([*lines, f"Report: {out / 'report.html'}"]))
    if result.record.get("holds") is False:
        raise typer.Exit(3)


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise MissingPackageError("--scheduler needs Dask; run: pip install distributed") from None
    connect: Any = distributed.Client
    with connect(address) as client:
        yield client


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # summaries hold β and users' names
    # Searching the libraries' objects for garbage, as they load and at the exit, would take a fifth
    # of a small study's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    machine.is_command.set(True)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app()
    except (DprimeError, OSError, MemoryError) as error:
        typer.echo(f"Error: {str(error) or 'out of memory'}", err=True)
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == 130:
            typer.echo("Stopped. Run the same command to go on from here.", err=True)
            os._exit(130)  # a normal exit would wait for the pieces that are running
        raise
