"""The jobs that time one kernel, each with its peers on the same input."""

import cv2
import numpy as np
from scipy.stats import rankdata
from skimage.transform import iradon

import dprime as dp
import peers
from job import RNG, Job, close, ratings, roughness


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
