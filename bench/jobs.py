"""The jobs that are timed, each with its peers on the same input."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import nibabel
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, rankdata
from skimage.transform import iradon

import dprime as dp
import peers

ROOT = Path(__file__).parents[1]
RNG = np.random.default_rng(0)
SCRATCH = tempfile.TemporaryDirectory()  # removed at exit


@dataclass
class Job:
    """`ours` takes the number of threads. A peer's time is multiplied by `peer_repeats`."""

    ours: Callable
    peers: dict[str, Callable]
    agree: Callable
    floor: Callable | None = None
    peer_repeats: int = 1
    threads: int = 1  # at which the ratio is taken
    own_process: bool = False  # then `ours` returns (answer, peak bytes)
    peer_peak: Callable | None = None


def close(tolerance):
    def agree(ours, theirs):
        ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
        return (
            np.abs(ours[: len(theirs)] - theirs if ours.ndim else ours - theirs).max() <= tolerance
        )

    return agree


def roughness(fields):
    return np.mean(np.diff(np.asarray(fields, float), 2) ** 2)


def fields(side, count):
    noise = dp.PowerLawNoise(3, (side, side))
    return Job(
        lambda threads: noise.sample(count, seed=1, threads=threads),
        {
            "expert pyFFTW": peers.expert_field(3, side, 4 * side),
            "NumPy recipe": peers.recipe_field(3, side, 4 * side),
        },
        lambda ours, theirs: abs(roughness(theirs) / roughness(ours) - 1) < 12 / side,
        peer_repeats=count,
    )


def volume_field(side):
    noise = dp.PowerLawNoise(3, (side,) * 3, parent=side)
    return Job(
        lambda threads: noise.sample(1, seed=1, threads=threads),
        {"SFC64 and SciPy": peers.volume_field(noise.power, side)},
        lambda ours, theirs: abs(roughness(theirs) / roughness(ours) - 1) < 0.01,
    )


def scanning(count, side, window):
    images = RNG.standard_normal((count, side, side), np.float32)
    template = dp.signals.gaussian(window, window / 4).astype(np.float32)
    return Job(
        lambda threads: dp.scan(images, template, threads=threads).scores,
        {
            "OpenCV": lambda: peers.opencv_scan(images, template),
            "SciPy": peers.scipy_scan(images, template),
        },
        close(1e-3),
    )


def in_new_process(code, python=sys.executable):
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    printed = subprocess.run([python, "-c", f"{code}\n{peak}"], capture_output=True, check=True)
    return 1024 * int(printed.stdout.split()[-1])


def command(threads, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        peak = in_new_process(
            f"import contextlib, os, sys; os.environ['DPRIME_THREADS'] = '{threads}'\n"
            f"sys.argv[1:] = {[*map(str, arguments), '--out', folder]!r}\n"
            "from dprime.cli.commands import main\n"
            "with contextlib.suppress(SystemExit): main()"
        )
        return dp.load(folder), peak


def burgess_judy():
    def agree(result, field):
        k = result.tables["thresholds"].query("beta == 3")["k"].iloc[0]
        return abs(roughness(result.arrays["fields"][3]) / k / roughness(field) - 1) < 0.03

    recipe = {"NumPy recipe, fields only": peers.recipe_field(3, 512, 2048)}
    return Job(
        lambda threads: command(threads, "run", "burgess-judy-2007"),
        recipe,
        agree,
        peer_repeats=5120,
        threads=2,
        own_process=True,
    )


def judy_swensson():
    sinogram, angles = (
        dp.ct.PedestalPhantom().sinograms(np.zeros((1, 16)), seed=1)[0],
        np.arange(180),
    )

    def agree(result, image):
        # scikit-image takes rays one pixel apart, which scales the image by their spacing.
        sd = result.tables["images"]["pixel_sd"][0]
        return abs(1.5 * np.std(image[66:94, 66:94]) / sd - 1) < 0.1

    peer = {"scikit-image, images only": lambda: iradon(sinogram.T, angles, 160, circle=False)}
    return Job(
        lambda threads: command(threads, "run", "judy-swensson-1987"),
        peer,
        agree,
        peer_repeats=2500,
        threads=2,
        own_process=True,
    )


def reference_data(name):
    path = Path(os.getenv("DPRIME_DATA", ROOT.parent / "shared/data")) / name
    if not path.is_dir():
        pytest.skip(f"the reference data is not at {path}; set DPRIME_DATA")
    return path


def two_classes(shape, side, dtype="float32"):
    signal = dp.signals.gaussian(side, side / 8, amplitude=1600 / side).astype(np.float32)
    absent, present = 100 * RNG.standard_normal((2, *shape, side, side), np.float32)
    images = {"absent": absent.astype(dtype), "present": (present + signal).astype(dtype)}
    return images, signal, dp.channels.laguerre_gauss(side, side / 6, 6)


def evaluating(count, side):
    images, signal, channels = two_classes([count], side)
    return Job(
        lambda threads: dp.evaluate(
            dp.Hotelling(channels), **images, signal=signal, threads=threads
        ),
        peers.hotelling_estimates(**images, channels=channels),
        lambda ours, theirs: abs(ours.pivot.estimate / theirs - 1) < 1e-4,
    )


def d_prime_alone(shape, side, dtype="float32"):
    """The peer's plug-in estimate is too high, by a bias that falls with the number of images."""
    images, _, channels = two_classes(shape, side, dtype)
    observer = dp.Hotelling(channels)
    return Job(
        lambda threads: dp.d_prime(observer, **images, threads=threads),
        peers.hotelling_estimates(**images, channels=channels),
        lambda ours, theirs: np.all((ours < theirs) & (theirs - ours < 15 / shape[-1])),
    )


def mapping(count, side):
    scans = RNG.standard_normal((count, side, side), np.float32)
    signal, channels = dp.signals.disk(32, 6), dp.channels.laguerre_gauss(32, 6, 5)
    unbiasing = np.sqrt(chi2.median(count - len(channels)) / (count - 1))
    observer = dp.Hotelling(channels)
    return Job(
        lambda threads: dp.detectability_map(
            observer, absent=scans, signal=signal, threads=threads
        ),
        {"SciPy and a batched solve": peers.scipy_map(scans, signal, channels)},
        lambda ours, theirs: close(1e-4)(ours[16:-15, 16:-15], unbiasing * theirs),
    )


def reading():
    scan = reference_data("phantoms/catphan604")
    return Job(
        lambda threads: dp.read_images(scan).pixels,
        {"pydicom": lambda: peers.pydicom_loop(scan)},
        close(0),
    )


def reading_nifti():
    path = Path(SCRATCH.name) / "scan.nii.gz"
    stack = RNG.normal(0, 20, (160, 512, 512)).astype(np.int16)
    nibabel.save(nibabel.Nifti1Image(stack.T, np.eye(4)), path)
    return Job(
        lambda threads: dp.read_images(path).pixels,
        {"nibabel, whole": lambda: np.asarray(nibabel.load(path).dataobj).T},
        np.array_equal,
    )


def reading_ratings():
    path = Path(SCRATCH.name) / "ratings.csv"
    ratings(readers=10, cases=6000).round(3).to_csv(path, index=False)
    return Job(
        lambda threads: dp.read_ratings(path),
        {"pandas, no checks": lambda: pd.read_csv(path)},
        lambda ours, theirs: close(1e-15)(ours["rating"], theirs["rating"]),
    )


def gaussian_channels(side):
    gains = [
        lambda f, s=s: np.exp(-0.5 * (f / (1.67 * s)) ** 2) - np.exp(-0.5 * (f / s) ** 2)
        for s in 0.005 * 1.4 ** np.arange(1, 11)
    ]
    return Job(
        lambda threads: dp.channels.difference_of_gaussians(side),
        {"SciPy": lambda: peers.scipy_bands(side, gains)},
        close(1e-12),
    )


def square_channels(side):
    gains = [lambda f, low=low: (f > low) & (f <= 2 * low) for low in 2.0 ** np.arange(-6, -2)]
    return Job(
        lambda threads: dp.channels.square_bands(side),
        {"SciPy": lambda: peers.scipy_bands(side, gains)},
        close(1e-12),
    )


def predicting(side):
    """Each call has a new background, since one keeps its autocovariance."""
    channels, signal = dp.channels.difference_of_gaussians(side), dp.signals.gaussian(side, 8)
    observer = dp.Hotelling(channels)
    return Job(
        lambda threads: dp.predict(
            observer, signal=signal, noise=dp.PowerLawNoise(3, side), threads=threads
        ),
        {"SciPy, on a periodic grid": lambda: peers.periodic_hotelling(channels, signal, 3)},
        lambda ours, theirs: abs(ours / theirs - 1) < 1e-3,
    )


def noise_spectrum():
    regions = RNG.standard_normal((2000, 64, 64), np.float32)
    return Job(
        lambda threads: dp.quality.nps(regions, threads=threads).power,
        {"SciPy, mean only": lambda: peers.scipy_nps(regions)},
        lambda ours, theirs: abs(ours[8:56, 8:33] / theirs[8:56, 8:] - 1).max() < 0.01,
    )


def mita():
    sets = [
        f"--set=sets.{n}.folder={reference_data('mita') / name}"
        for n, name in enumerate(("fbp", "DL_denoised"))
    ]
    return Job(
        lambda threads: command(threads, "run", ROOT / "examples/mita.toml", *sets),
        {
            "Importing pandas, pyplot and scipy.special": lambda: in_new_process(
                "import pandas, matplotlib.pyplot, scipy.special"
            )
        },
        lambda result, _: len(result.tables["detectability"]) == 24,
        threads=2,
        own_process=True,
    )


def catphan():
    scan = reference_data("phantoms/catphan604")
    peaks = {}

    def pylinac():
        """It needs an older pydicom than dprime does, and so has an environment of its own."""
        with tempfile.NamedTemporaryFile("r") as values:
            peaks["pylinac"] = in_new_process(
                f"import pylinac; scan = pylinac.CatPhan604({str(scan)!r}); scan.analyze()\n"
                "rods = scan.results_data().ctp404.hu_rois\n"
                f"print(rods['Teflon'].value - rods['Air'].value, file=open({values.name!r}, 'w'))",
                ROOT / "build/pylinac/bin/python",
            )
            return float(values.read())

    def agree(result, teflon_over_air):
        contrasts = result.tables["inserts"].query("status == 'ok'")["contrast"]
        return abs(np.ptp(contrasts) / teflon_over_air - 1) < 0.01

    peer = {"pylinac, no report": pylinac}
    ours = lambda threads: command(threads, "phantom", scan)  # noqa: E731
    return Job(ours, peer, agree, threads=2, own_process=True, peer_peak=lambda: peaks["pylinac"])


def importing():
    return Job(
        lambda threads: (None, in_new_process("import dprime")),
        {"import numpy": lambda: in_new_process("import numpy")},
        lambda ours, theirs: theirs > 0,
        own_process=True,
    )


def filtering(count, side, only=None):
    images = RNG.standard_normal((count, side, side), np.float32)
    transfer = RNG.random((side, side // 2 + 1), np.float32)
    others = {k: peer for k, peer in peers.filters(images, transfer).items() if only in (None, k)}
    return Job(
        lambda threads: dp.filter_images(images, transfer, threads=threads),
        others,
        close(1e-5),
        images.copy,
    )


def windowing(count, side, peer):
    pixels, window = RNG.integers(-1024, 2000, (count * side, side), np.int16), dp.Window(40, 400)
    values = np.arange(65536).astype(np.int16)
    table = np.floor(np.clip((values - 39.5) / 399 + 0.5, 0, 1) * 255 + 0.5).astype(np.uint8)
    others = {
        "NumPy table": lambda: table.take(pixels.view(np.uint16)),
        "OpenCV": lambda: cv2.addWeighted(
            pixels, 255 / 399, pixels, 0, 160 * 255 / 399, dtype=cv2.CV_8U
        ),
    }
    return Job(
        lambda threads: window.apply(pixels, threads=threads),
        {peer: others[peer]},
        close(0),
        lambda: pixels.astype(np.uint8),
    )


def correlating(count, side, templates, dtype, *, symmetric=False):
    images = (RNG.standard_normal((count, side, side), np.float32) * 100).astype(dtype)
    bank = RNG.standard_normal((templates, side, side), np.float32)
    for axis in (1, 2) if symmetric else ():
        bank = (bank + np.flip(bank, axis)) / 2
    return Job(
        lambda threads: dp.correlate(images, bank, threads=threads),
        peers.blas_products(images, bank),
        close(2e-3 * side),
        images.max if count > 1 else None,
    )


def one_area():
    x, y = RNG.normal(1, 1, 10**6), RNG.normal(0, 1, 10**6)
    return Job(
        lambda threads: dp.roc.area(present=x, absent=y, threads=threads),
        {"NumPy sort and search": lambda: peers.sorted_area(x, y)},
        close(1e-15),
        lambda: (np.sort(x), np.sort(y)),
    )


def many_areas():
    x, y = RNG.normal(1, 1, (10_000, 62)), RNG.normal(0, 1, (10_000, 66))
    others = {
        "NumPy, all pairs": lambda: peers.pairwise_areas(x, y),
        "SciPy ranks": lambda: (
            (rankdata(np.hstack([x, y]), axis=1)[:, :62].mean(axis=1) - 31.5) / 66
        ),
    }
    return Job(
        lambda threads: dp.roc.area(present=x, absent=y, threads=threads),
        others,
        close(1e-14),
        lambda: (np.sort(x), np.sort(y)),
    )


def ratings(readers, cases):
    modality, reader, case = np.indices((2, readers, cases)).reshape(3, -1)
    rating = RNG.normal(case % 2)
    return pd.DataFrame(
        {"reader": reader, "modality": modality, "case": case, "truth": case % 2, "rating": rating}
    )


def many_readers():
    table = ratings(readers=10, cases=10_000)

    def agree(found, order):
        ranks = np.argsort(order)[:, 1::2].mean(axis=1) + 1
        return np.allclose(found.areas.to_numpy().ravel(), (ranks - 2500.5) / 5000)

    scores = table["rating"].to_numpy().reshape(20, -1)
    return Job(
        lambda threads: dp.roc.mrmc(table, threads=threads),
        {"NumPy argsort of the scores": lambda: np.argsort(scores)},
        agree,
    )


def reconstructing(count, dtype):
    # With an odd number of rays and of pixels, scikit-image's centre is dprime's.
    sinograms, angles = RNG.standard_normal((count, 180, 229)).astype(dtype), np.arange(180)
    return Job(
        lambda threads: dp.ct.reconstruct(sinograms, 161, threads=threads),
        {"scikit-image": lambda: iradon(sinograms[0].T, angles, 161, circle=False)[None]},
        close(1e-4),
        peer_repeats=count,
    )


#: (job, the ratio aimed at, how to set it up)
JOBS = [
    ("`d_prime`, 2,000 + 2,000 float32 of 128²", 1.5, lambda: d_prime_alone([2000], 128)),
    ("The same in int16", 3, lambda: d_prime_alone([2000], 128, "int16")),
    ("`d_prime`, 50 + 50 of 16²", 1, lambda: d_prime_alone([50], 16)),
    ("2,000 such sets in one call", 0.9, lambda: d_prime_alone([2000, 50], 16)),
    ("`detectability_map`, 50 scans of 256², 5 channels", 2, lambda: mapping(50, 256)),
    ("`evaluate` with every check, 2,000 + 2,000 of 128²", 0.33, lambda: evaluating(2000, 128)),
    ("`evaluate` with every check, 200 + 200 of 32²", 1 / 60, lambda: evaluating(200, 32)),
    ("`read_images`, 88 DICOM files", 1.3, reading),
    ("`read_images`, a .nii.gz of 160 x 512²", 0.75, reading_nifti),
    ("`read_ratings`, 120,000 rows", 1 / 14, reading_ratings),
    ("10 difference-of-Gaussians channels of 512²", 1, lambda: gaussian_channels(512)),
    ("4 square channels of 512²", 1, lambda: square_channels(512)),
    ("`predict`, 10 channels of 512²", 1 / 3, lambda: predicting(512)),
    ("`quality.nps`, 2,000 of 64², detrended", 2, noise_spectrum),
    ("`examples/mita.toml` with its report, two threads", 1 / 2.5, mita),
    ("`burgess-judy-2007` with its report, two threads", 100, burgess_judy),
    ("`judy-swensson-1987` with its report, two threads", None, judy_swensson),
    ("`dprime phantom` on a Catphan 604, with its report", 0.5, catphan),
    ("64 power-law fields of 512²", 10, lambda: fields(512, 64)),
    ("Filter 64 float32 images of 512²", 1.3, lambda: filtering(64, 512)),
    ("Scan 256 images of 256² with 31²", 2, lambda: scanning(256, 256, 31)),
    ("Scan 2,000 images of 64² with 15²", 2, lambda: scanning(2000, 64, 15)),
    ("One 128³ power-law field", 3, lambda: volume_field(128)),
    ("Window 16.8 M int16 pixels", 6, lambda: windowing(64, 512, "NumPy table")),
    ("The same, against OpenCV", 1, lambda: windowing(64, 512, "OpenCV")),
    (
        "Correlate 8,192 x 128² float32, 10 templates",
        1.6,
        lambda: correlating(8192, 128, 10, "float32"),
    ),
    ("Correlate 8,192 x 128² int16, 10 templates", 3, lambda: correlating(8192, 128, 10, "int16")),
    (
        "The same with symmetric templates",
        3.5,
        lambda: correlating(8192, 128, 10, "int16", symmetric=True),
    ),
    (
        "Symmetric templates in float32",
        1.6,
        lambda: correlating(8192, 128, 10, "float32", symmetric=True),
    ),
    ("ROC area of 10⁶ + 10⁶ scores", 2, one_area),
    ("Reconstruct 64 float32 images of 161², 180 views", 25, lambda: reconstructing(64, "float32")),
    ("The same in float64", 25, lambda: reconstructing(64, "float64")),
    ("Compare 2 modalities, 10 readers, 10,000 cases", None, many_readers),
    ("`import dprime`", 1 / 1.5, importing),
    ("Correlate 50,000 x 32², 10 templates", 1, lambda: correlating(50_000, 32, 10, "float32")),
    ("Correlate 50,000 x 32², 1 template", 1, lambda: correlating(50_000, 32, 1, "float32")),
    ("Correlate 50,000 x 32², 40 templates", 1, lambda: correlating(50_000, 32, 40, "float32")),
    ("Correlate 8,192 x 128², 1 template", 1, lambda: correlating(8192, 128, 1, "float32")),
    ("Correlate 2,048 x 128², 40 templates", 1, lambda: correlating(2048, 128, 40, "float32")),
    ("Correlate 4,000 x 101², 6 templates", 1, lambda: correlating(4000, 101, 6, "float32")),
    ("Correlate one 128² image, 10 templates", 1, lambda: correlating(1, 128, 10, "float32")),
    ("Filter 4,096 images of 32²", 1, lambda: filtering(4096, 32, "SciPy")),
    ("Filter 32 images of 500²", 1, lambda: filtering(32, 500, "SciPy")),
    ("Filter 32 images of 257²", 1, lambda: filtering(32, 257, "SciPy")),
    ("Filter one 512² image", 1, lambda: filtering(1, 512, "SciPy")),
    ("Window one 32² image", 1, lambda: windowing(1, 32, "NumPy table")),
    ("1,000 power-law fields of 100²", 1, lambda: fields(100, 1000)),
    ("One power-law field of 512²", 1, lambda: fields(512, 1)),
    ("10,000 ROC areas of 128 scores", 1, many_areas),
    ("Reconstruct one image", 1, lambda: reconstructing(1, "float32")),
]
