"""The real phantom scans, what they are known to hold, and simulated ones."""

import math
import re

import numpy as np
import pandas as pd
from scipy import fft, ndimage, special, stats

import dprime as dp
from support import correlated

SCANS = [
    "catphan604",
    "ctp486",
    "ctp591",
    *(f"constancy/series{number}" for number in (1, 2, 3, 4)),
    "mercury/ttf",
    "mercury/nps",
    "mercury/nps+ttf",
    "water",
]


def real_scan(data, name):
    if name == "water":
        return dp.read_images(data / name, shape=(256, 256), dtype="<i2", spacing=0.664)
    if name == "quart":
        return dp.read_images(data / "phantoms/quart", spacing=0.55)
    if name.startswith("catphan504"):
        return dp.read_images(data / f"phantoms/{name}.npz", spacing=0.8789)
    if name.startswith("mercury"):
        return dp.read_images(data / name.removesuffix("/nps+ttf"))
    folder, _, series = name.partition("/series")
    return dp.read_images(data / "phantoms" / folder, series=series or None)


def expected(data, name):
    """The rods, and the rows of the uniform runs."""
    rods, runs = (pd.read_csv(data / f"expected/phantom-{of}.csv") for of in ("inserts", "uniform"))
    return rods[rods["scan"] == name], runs[runs["scan"] == name]


def misses(found, rods, runs, contrast_hu=2):
    """How a survey departs from what is expected, beyond the tolerances."""
    problems, matched = [], set()
    for rod in rods.itertuples():
        table = found.inserts
        same_slices = (table["first_slice"] <= rod.last_slice) & (
            table["last_slice"] >= rod.first_slice
        )
        distance = np.hypot(table["row"] - rod.row, table["column"] - rod.column)[same_slices]
        if not (distance < 3).any():
            problems += [f"missed {rod}"] * (rod.required == "yes")
            continue
        matched.add(distance.idxmin())
        own, reach = table.loc[distance.idxmin()], 0.5 if abs(rod.contrast) >= 20 else 1
        right = (
            max(distance.min(), abs(own["radius"] - rod.radius)) <= reach
            and abs(own["contrast"] - rod.contrast) <= max(contrast_hu, 0.03 * abs(rod.contrast))
            and abs(own["first_slice"] - rod.first_slice) <= 2
            and abs(own["last_slice"] - rod.last_slice) <= 2
        )
        problems += [f"{own.to_dict()} is not {rod}"] * (not right and rod.required == "yes")
    others = found.inserts.drop(index=list(matched))
    # The Catphan 604 has more faint rods than are listed, all on one circle in one module.
    faint = rods[rods["contrast"].between(0, 20)]
    if len(faint):
        axis = found.outline[["row", "column"]].median()
        on_circle = np.hypot(*(others[["row", "column"]] - axis).to_numpy().T).round()
        within = (others["first_slice"] >= faint["first_slice"].min() - 2) & (
            others["last_slice"] <= faint["last_slice"].max() + 2
        )
        listed = (on_circle >= 50) & (on_circle <= 58) & others["contrast"].between(2, 20) & within
        others = others[~listed]
    if len(others):
        problems.append(f"invented {others.to_dict('records')}")
    wanted = [[*map(int, run.split("-"))] for run in runs["uniform_slices"] if run != "none"]
    ends = [[run[0], run[-1]] for run in found.uniform]
    if len(ends) != len(wanted) or (wanted and np.abs(np.subtract(ends, wanted)).max() > 2):
        problems.append(f"the runs are {ends}, not {wanted}")
    return problems


def blurred_disk(shape, center, radius, sd, spacing=(1, 1)):
    """A unit disk under a Gaussian blur, exactly: the blur's mass within the disk."""
    y, x = np.indices(shape)
    r = np.hypot((y - center[0]) * spacing[0], (x - center[1]) * spacing[1])
    image, edge = 1.0 * (r < radius), np.abs(r - radius) < 7 * sd
    image[edge] = stats.ncx2.cdf((radius / sd) ** 2, 2, (r[edge] / sd) ** 2)
    return image


def ct_power(f):
    """A ramp under a smooth kernel, at frequencies in cycles per pixel."""
    return (0.02 + f) * np.exp(-14 * f**2)


def noise_power(shape, power, sd):
    f = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1]))
    return sd**2 * power(f) / power(f).mean()


def ct_noise(rng, count, shape, sd, rho=0.0, power=ct_power):
    gain = np.sqrt(noise_power(shape, power, sd))[:, : shape[1] // 2 + 1]
    return np.fft.irfft2(np.fft.rfft2(correlated(rng, count, shape, rho)) * gain, shape)


def simulated_phantom(
    rng, rods, *, side=256, pixel=0.8, radius=90, count=24, sd=8, blur=0.6, rho=0.3, center=None
):
    """Each rod is (row, column, radius in mm, contrast, slices)."""
    shape, spacing = (side, side), (pixel, pixel)
    body = blurred_disk(shape, center or [(side - 1) / 2] * 2, radius, blur, spacing)
    pixels = 1000 * (body - 1) + ct_noise(rng, count, shape, sd, rho)
    for row, column, size, contrast, slices in rods:
        pixels[slices] += contrast * blurred_disk(shape, (row, column), size, blur, spacing)
    return dp.Images(pixels.astype(np.float32), spacing)


def true_f50(blur):
    return math.sqrt(math.log(2) / 2) / (math.pi * blur)


def true_npw(power, sd, pixel, blur, diameter, contrast):
    """Of a blurred disk in noise of this spectrum and SD, by a sum over a fine grid."""
    f = np.hypot(*np.meshgrid(*[np.fft.fftfreq(1024, pixel)] * 2))
    phase = np.maximum(np.pi * diameter * f, 1e-9)
    area = np.pi * diameter**2 / 4 / pixel**2
    energy = (contrast * area * 2 * special.j1(phase) / phase) ** 2
    energy *= np.exp(-4 * (np.pi * blur * f) ** 2)
    return energy.mean() / math.sqrt((energy * noise_power(f.shape, power, sd)).mean())


def changed(images, rods, runs, change, rng):
    """The scan after a change that leaves the phantom as it is, with what is then expected."""
    pixels, rods, runs = images.pixels, rods.copy(), runs.copy()
    count, rows, columns = pixels.shape
    if change == "flipped":
        pixels = pixels[::-1, ::-1, ::-1]
        rods[["row", "column"]] = [rows - 1, columns - 1] - rods[["row", "column"]]
        rods[["last_slice", "first_slice"]] = count - 1 - rods[["first_slice", "last_slice"]].values
        runs["uniform_slices"] = [
            re.sub(
                r"(\d+)-(\d+)", lambda m: f"{count - 1 - int(m[2])}-{count - 1 - int(m[1])}", run
            )
            for run in runs["uniform_slices"]
        ][::-1]
    elif change == "transposed":
        pixels = pixels.transpose(0, 2, 1)
        rods[["column", "row"]] = rods[["row", "column"]].values
    elif change == "shifted":
        pixels = np.roll(pixels, (7, -9), (1, 2))
        rods[["row", "column"]] += [7, -9]
    elif change == "noisier":  # half as much again in variance
        sd = np.nan_to_num(runs["noise_sd"].min(), nan=20)
        pixels = pixels + ct_noise(rng, count, (rows, columns), sd / math.sqrt(2))
    return dp.Images(pixels, images.spacing), rods, runs


def random_phantom(rng):
    """Of any size, with rods on two circles in the second half of its slices."""
    radius, count = rng.uniform(45, 160), int(rng.integers(18, 30))
    side = int(rng.choice([256, 320, 400]))
    pixel, rods = radius * rng.uniform(2.2, 2.8) / side, []
    center, turn = side / 2 + rng.uniform(-8, 8, 2), rng.uniform(0, 7)
    for share, number in ((0.35, 3), (0.7, 5)):
        for angle in turn + np.arange(number) * 2 * np.pi / number:
            place = center + share * radius / pixel * np.array([np.sin(angle), np.cos(angle)])
            size = rng.uniform(max(2.5, 3 * pixel), min(15, 0.1 * radius))
            contrast = rng.choice([-900, -100, -40, 25, 120, 340, 950])
            rods.append((*place, size, contrast, slice(count // 2, count - 1)))
    blur, sd = pixel * rng.uniform(0.6, 1.1), rng.uniform(4, 14)
    options = {
        "side": side,
        "pixel": pixel,
        "radius": radius,
        "count": count,
        "center": tuple(center),
    }
    images = simulated_phantom(rng, rods, sd=sd, blur=blur, **options)
    table = pd.DataFrame([rod[:4] for rod in rods], columns=["row", "column", "radius", "contrast"])
    table = table.assign(radius=table["radius"] / pixel, required="yes")
    table = table.assign(first_slice=count // 2, last_slice=count - 2)
    return images, table, pd.DataFrame({"uniform_slices": [f"0-{count // 2 - 1}"]})


def bar_patterns(rng, shape=(256, 256), pixel=0.8, blur=0.6):
    """Eight groups of bars or line pairs on a circle, from coarse to unresolved, at any angle."""
    fine = 4
    y, x = (np.indices(np.multiply(shape, fine)) + 0.5) / fine - 0.5
    image, side, turn = np.zeros(y.shape), rng.uniform(4, 15), rng.uniform(0, 7)
    for number, pitch in enumerate(np.geomspace(rng.uniform(2.5, 5), 0.6, 8)):
        angle = turn + number * np.pi / 4
        down = (y - shape[0] / 2) * pixel - 50 * np.sin(angle)
        across = (x - shape[1] / 2) * pixel - 50 * np.cos(angle)
        along = down * np.sin(angle) + across * np.cos(angle)
        over = down * np.cos(angle) - across * np.sin(angle)
        image += (np.maximum(np.abs(along), np.abs(over)) < side / 2) & (over / pitch % 1 < 0.5)
    blurred = ndimage.gaussian_filter(image, fine * blur / pixel)
    return rng.choice([100, 300, 1000, 2000]) * blurred[fine // 2 :: fine, fine // 2 :: fine]


def oval_phantom(rng, count=12, pixel=1.0, half_axes=(150, 200), turn=0.0, rounded=2.0):
    """A density phantom with eight rods in every slice, and those rods' (row, column, contrast)."""
    y, x = (np.indices((512, 512)) - 255.5) * pixel
    down, across = y * np.cos(turn) - x * np.sin(turn), y * np.sin(turn) + x * np.cos(turn)
    reach = np.abs(down / half_axes[0]) ** rounded + np.abs(across / half_axes[1]) ** rounded
    body = ndimage.gaussian_filter(1.0 * (reach < 1), 0.8 / pixel)
    image, rods = 1000 * (body - 1), []
    for number, contrast in enumerate([-700, -500, -90, -45, 60, 220, 800, 1300]):
        angle = number * np.pi / 4
        u, v = 0.7 * np.multiply(half_axes, (np.sin(angle), np.cos(angle))) / pixel
        place = 255.5 + np.array(
            [u * np.cos(turn) + v * np.sin(turn), v * np.cos(turn) - u * np.sin(turn)]
        )
        image += contrast * blurred_disk(y.shape, place, 14, 0.8, (pixel, pixel))
        rods.append((*place, contrast))
    return dp.Images(
        (image + ct_noise(rng, count, y.shape, 12)).astype(np.float32), (pixel,) * 2
    ), rods


def moved(pixels, rng, how):
    """A copy of the scan, as if the phantom had been set up again."""
    if how == "shifted":  # by whole pixels, and a slice if there are many
        pixels = pixels[len(pixels) > 8 :]
        return ndimage.shift(pixels, (0, *rng.integers(-5, 6, 2)), order=0, mode="nearest")
    if how == "nudged":  # by under two pixels, which leaves the noise's spectrum as it is
        padded = np.pad(pixels.astype(np.float32), [(0, 0), (16, 16), (16, 16)], "edge")
        spectra = ndimage.fourier_shift(
            fft.rfft2(padded), (0, *rng.uniform(-2, 2, 2)), padded.shape[2]
        )
        return fft.irfft2(spectra, padded.shape[1:])[:, 16:-16, 16:-16]
    if how == "turned":
        return np.rot90(pixels, rng.integers(1, 4), (1, 2))
    return np.flip(pixels, [(0, 2), (0, 1), (1,), (2,), (0,)][rng.integers(5)])
