"""The jobs that a user waits for, each with its peers on the same input."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter
from scipy.stats import chi2
from skimage.transform import iradon

import dprime as dp
import peers
from job import RNG, Job, close, ratings, roughness

ROOT = Path(__file__).parents[1]
SCRATCH = tempfile.TemporaryDirectory()  # removed at exit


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


def judging(count):
    scans, strengths = 15 * RNG.standard_normal((count, 256, 256), np.float32), [0.5, 1, 1.5, 2]
    diameters = [4, 6, 8]
    keys = {"center": [111.5, 111.5], "area": {"center": [127.5, 127.5], "radius": 91}}
    keys |= {"diameter": diameters, "contrast": 6, "strength": strengths, "region": 32}
    lesions = [6 * dp.signals.disk(32, each) for each in diameters]
    banks = [dp.channels.laguerre_gauss(32, each, 5) for each in diameters]
    return Job(
        lambda threads: dp.judge(gaussian_filter, absent=scans, threads=threads, seed=1, **keys),
        {"NumPy, d' alone": peers.judging_loop(gaussian_filter, scans, strengths, lesions, banks)},
        lambda ours, theirs: close(1.2 / count * 3)(
            ours.tables["detectability"]["d_prime"], theirs
        ),
    )


def choosing_a_window(count, side, region_mean):
    """The peer leaves out the monitor, whose steps are equal, and assumes normal scores."""
    absent = RNG.normal(0, 10, (count, side, side)).round().astype(np.int16)
    task = {"absent": absent, "signal": dp.signals.disk(side, 8)}
    task |= {"levels": range(-30, 31, 5), "widths": np.geomspace(40, 4000, 10).tolist()}
    observer = dp.CrossCorrelator(internal_noise=dp.InternalNoise(static=13))
    peer = peers.window_loop(**task, static=13 * 255 / 581.6, ignoring_mean=region_mean != "seen")
    return Job(
        lambda threads: dp.best_window(observer, **task, region_mean=region_mean, threads=threads),
        {"NumPy, two moments": peer},
        lambda ours, theirs: np.median(abs(ours.table["d_a"] - theirs)) < 0.02,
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
