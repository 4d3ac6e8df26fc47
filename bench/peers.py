"""What a skilled user would write without dprime, each with its best settings."""

import functools
import itertools

import cv2
import ducc0
import numpy as np
import pydicom
import pyfftw
import scipy.fft


def amplitude(beta, parent):
    f = np.hypot(np.fft.fftfreq(parent)[:, None], np.fft.rfftfreq(parent))
    f[0, 0] = 1 / parent
    gain = f ** (-beta / 2)
    gain[0, 0] *= 2
    return gain


def recipe_field(beta, side, parent):
    """The paper's recipe: filter white noise on the parent, and crop."""
    rng, gain = np.random.default_rng(0), amplitude(beta, parent)
    return lambda: np.fft.irfft2(np.fft.rfft2(rng.standard_normal((parent, parent))) * gain)[
        :side, :side
    ]


def expert_field(beta, side, parent):
    """Float32 normals drawn in the Fourier domain, measured plans, and a pruned second pass."""
    rng = np.random.Generator(np.random.SFC64(0))
    gain = amplitude(beta, parent) / (parent * np.sqrt(2))
    gain[:, [0, -1]] *= np.sqrt(2)
    # Stored by column, so that the long first pass runs along memory.
    gain = np.repeat(gain.T, 2, axis=1).astype(np.float32, order="C")
    spectrum = pyfftw.empty_aligned((parent // 2 + 1, parent), np.complex64)
    kept = pyfftw.empty_aligned((side, parent // 2 + 1), np.complex64)
    field = pyfftw.empty_aligned((side, parent), np.float32)
    columns = pyfftw.FFTW(spectrum, spectrum, direction="FFTW_BACKWARD")
    rows = pyfftw.FFTW(kept, field, direction="FFTW_BACKWARD")

    def make():
        parts = spectrum.view(np.float32)
        rng.standard_normal(dtype=np.float32, out=parts)
        parts *= gain
        columns.execute()
        kept[:] = spectrum[:, :side].T
        rows.execute()
        return field[:, :side].copy()

    return make


def filters(images, transfer):
    """Each peer works an image at a time where that keeps it in cache, and in batches where not."""
    shape = images.shape[1:]
    step = min(len(images), max(1, 65536 // images[0].size))
    step = max(n for n in range(1, step + 1) if len(images) % n == 0)
    real = pyfftw.empty_aligned((step, *shape), np.float32)
    spectrum = pyfftw.empty_aligned((step, *transfer.shape), np.complex64)
    forward = pyfftw.FFTW(real, spectrum, axes=(1, 2), flags=["FFTW_MEASURE", "FFTW_DESTROY_INPUT"])
    backward = pyfftw.FFTW(spectrum, real, axes=(1, 2), direction="FFTW_BACKWARD")
    scaled = (transfer / images[0].size).astype(np.complex64)

    def with_scipy(batch, out):
        found = scipy.fft.rfft2(batch)
        found *= transfer
        out[:] = scipy.fft.irfft2(found, shape, overwrite_x=True)

    def with_ducc(batch, out):
        ducc0.fft.r2c(batch, axes=(1, 2), out=spectrum)
        np.multiply(spectrum, scaled, out=spectrum)
        ducc0.fft.c2r(
            spectrum,
            axes=(1, 2),
            lastsize=shape[1],
            forward=False,
            out=out,
            allow_overwriting_input=True,
        )

    def with_fftw(batch, out):
        real[:] = batch
        forward.execute()
        np.multiply(spectrum, scaled, out=spectrum)
        backward.execute()
        out[:] = real

    def whole(peer):
        def run():
            out = np.empty_like(images)
            for start in range(0, len(images), step):
                peer(images[start : start + step], out[start : start + step])
            return out

        return run

    return {"SciPy": whole(with_scipy), "ducc0": whole(with_ducc), "pyFFTW": whole(with_fftw)}


def sorted_area(present, absent):
    x, y = np.sort(present), np.sort(absent)
    return (np.searchsorted(y, x).sum() + np.searchsorted(y, x, "right").sum()) / (
        2 * x.size * y.size
    )


def pairwise_areas(present, absent):
    x, y = present[:, :, None], absent[:, None, :]
    wins = np.count_nonzero(x > y, axis=(1, 2)) + np.count_nonzero(x >= y, axis=(1, 2))
    return wins / (2 * present.shape[1] * absent.shape[1])


def volume_field(power, side):
    """Single-precision normals in the half spectrum, and one inverse transform."""
    amplitude = np.sqrt(power * side**3 / 2).astype(np.float32)
    amplitude[..., [0, -1]] *= np.sqrt(2, dtype=np.float32)  # these keep only their real part
    rng, normals = np.random.Generator(np.random.SFC64(1)), np.empty((*power.shape, 2), np.float32)

    def field():
        spectrum = rng.standard_normal(dtype=np.float32, out=normals).view(np.complex64)[..., 0]
        spectrum *= amplitude
        return scipy.fft.irfftn(spectrum, (side,) * 3, overwrite_x=True)[None]

    return field


def opencv_scan(images, template):
    return [cv2.minMaxLoc(cv2.matchTemplate(each, template, cv2.TM_CCORR))[1] for each in images]


def scipy_scan(images, template):
    """In batches that stay in cache, on the images' own grid."""
    shape, places = images.shape[1:], np.subtract(images.shape[1:], template.shape) + 1
    gains, step = scipy.fft.rfft2(template, shape).conj(), max(1, (1 << 17) // images[0].size)

    def best(batch):
        spectra = scipy.fft.rfft2(batch)
        spectra *= gains
        maps = scipy.fft.irfft2(spectra, shape, overwrite_x=True)
        return maps[:, : places[0], : places[1]].max(axis=(1, 2))

    return lambda: np.concatenate([best(images[i : i + step]) for i in range(0, len(images), step)])


def blas_products(images, bank):
    """One product, and products of a few images at a time, which stay in cache."""
    flat, weights = images.reshape(len(images), -1), bank.reshape(len(bank), -1)
    out = np.empty((len(flat), len(weights)), np.float32)

    def in_batches(step):
        def run():
            for start in range(0, len(flat), step):
                batch = flat[start : start + step].astype(np.float32, copy=False)
                np.matmul(batch, weights.T, out=out[start : start + step])
            return out

        return run

    steps = {f"BLAS, {n} at a time": in_batches(n) for n in (4, 16, 64, 256) if n < len(flat)}
    return steps | {"BLAS": lambda: flat.astype(np.float32, copy=False) @ weights.T}


def hotelling_estimates(absent, present, channels):
    """The plug-in d' of each set with each region's mean ignored: no interval, and no check."""
    bank = channels - channels.mean(axis=(1, 2), keepdims=True)
    of_absent, of_present = (
        blas_products(each.reshape(-1, *bank.shape[1:]), bank.astype(np.float32))
        for each in (absent, present)
    )
    shape, count = (*absent.shape[:-2], len(bank)), absent.shape[-3]

    def estimate(way):
        y, x = (each[way]().reshape(shape).astype(float) for each in (of_absent, of_present))
        of_y, of_x = y.mean(axis=-2, keepdims=True), x.mean(axis=-2, keepdims=True)
        y -= of_y
        x -= of_x
        covariance, difference = (x.mT @ x + y.mT @ y) / (2 * count - 2), of_x - of_y
        return np.sqrt(difference @ np.linalg.solve(covariance, difference.mT))[..., 0, 0]

    return {
        f"NumPy{way.removeprefix('BLAS')}": functools.partial(estimate, way) for way in of_absent
    }


def scipy_map(scans, signal, channels):
    """The plug-in d' at each place, by transforms of one scan at a time and a batched solve."""
    shape, places = scans.shape[1:], np.subtract(scans.shape[1:], signal.shape) + 1
    gains = scipy.fft.rfft2(channels.astype(np.float32), shape).conj()
    means = np.tensordot(channels, signal)

    def run():
        maps = np.empty((len(channels), len(scans), *places), np.float32)
        for index, scan in enumerate(scans):
            own = scipy.fft.irfft2(scipy.fft.rfft2(scan) * gains, shape, overwrite_x=True)
            maps[:, index] = own[:, : places[0], : places[1]]
        maps -= maps.mean(axis=1, keepdims=True)
        covariance = np.empty((*places, len(channels), len(channels)))
        for i, j in zip(*np.tril_indices(len(channels)), strict=True):
            products = np.einsum("nyx,nyx->yx", maps[i], maps[j]) / (len(scans) - 1)
            covariance[..., i, j] = covariance[..., j, i] = products
        return np.sqrt(np.linalg.solve(covariance, means) @ means)

    return run


def pydicom_loop(folder):
    files = sorted(
        map(pydicom.dcmread, folder.glob("*.dcm")),
        key=lambda each: float(each.ImagePositionPatient[2]),
    )
    return np.stack(
        [
            each.pixel_array * np.float32(each.RescaleSlope) + np.float32(each.RescaleIntercept)
            for each in files
        ]
    )


def scipy_nps(regions):
    """With only the mean taken off, in batches that stay in cache."""
    total = 0
    for start in range(0, len(regions), 32):
        batch = regions[start : start + 32]
        spectra = scipy.fft.rfft2(batch - batch.mean(axis=(1, 2), keepdims=True), overwrite_x=True)
        total += (spectra.real**2 + spectra.imag**2).sum(axis=0, dtype=np.float64)
    return total / regions.size


def scipy_bands(side, gains):
    """One real inverse transform for each gain, which is a function of the radial frequency."""
    down, across = np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)
    f = np.hypot(down, across)
    along = np.exp(-1j * np.pi * (side - 1) * down)
    along[side // 2] = 0  # about a centre between pixels, the cosine at Nyquist vanishes
    shift = along * along[: across.size].T
    return np.array([scipy.fft.irfft2(gain(f) * shift, overwrite_x=True) for gain in gains])


def periodic_hotelling(channels, signal, beta):
    """The exact d' in fields that wrap round, which need no larger grid."""
    side = len(signal)
    gain = amplitude(beta, side) / side
    gain[:, 1:-1] *= np.sqrt(2)  # these stand for their negatives too
    spectra = scipy.fft.rfft2(channels)
    spectra *= gain
    parts = spectra.view(float).reshape(len(channels), -1)
    means = channels.reshape(len(channels), -1) @ signal.ravel()
    return np.sqrt(means @ np.linalg.solve(parts @ parts.T, means))


def judging_loop(function, scans, strengths, lesions, banks):
    """The plug-in d' at 16 places in the middle of each scan: no interval, and no check."""

    def responses(scan, bank):
        regions = scan[64:192, 64:192].reshape(4, 32, 4, 32).swapaxes(1, 2)
        return regions.reshape(16, -1) @ bank.reshape(len(bank), -1).T

    added = [np.pad(np.tile(lesion, (4, 4)), 64).astype(np.float32) for lesion in lesions]
    banks = [(bank - bank.mean(axis=(1, 2), keepdims=True)).astype(np.float32) for bank in banks]

    def d_primes(process):
        twins = [[] for _ in lesions]
        for scan in scans:
            bare = process(scan)
            for own, lesion, bank in zip(twins, added, banks, strict=True):
                own.append([responses(bare, bank), responses(process(scan + lesion), bank)])
        for own in map(np.array, twins):
            change = (own[:, 1] - own[:, 0]).mean(axis=(0, 1))
            noise = (own - own.mean(axis=0)).reshape(-1, len(change))
            yield np.sqrt(change @ np.linalg.solve(noise.T @ noise / len(noise), change))

    methods = [np.asarray, *(lambda scan, s=s: function(scan, s) for s in strengths)]
    return lambda: [value for method in methods for value in d_primes(method)]


def window_loop(absent, signal, levels, widths, static, ignoring_mean):
    """Each window's d' from two moments, for a fixed template and static noise in greys.

    It displays only the pixels that it must, a cache's worth at a time.
    """
    template = (signal - ignoring_mean * signal.mean()).ravel()
    template = (template / np.linalg.norm(template)).astype(np.float32)
    weighed, under = template != 0, signal.ravel() != 0

    def scores(pixels, weights):
        found = np.empty((len(widths), len(levels), len(pixels)), np.float32)
        for first in range(0, len(pixels), step := 1 + 65536 // len(weights)):
            greys = np.empty_like(own := np.ascontiguousarray(pixels[first : first + step]))
            for (w, width), (n, level) in itertools.product(enumerate(widths), enumerate(levels)):
                np.multiply(own, 255 / width, out=greys)
                greys += 127.5 - 255 * level / width
                found[w, n, first : first + step] = (
                    np.rint(greys.clip(0, 255, greys), greys) @ weights
                )
        return found.reshape(-1, len(pixels))

    def run():
        pixels = absent.reshape(len(absent), -1).astype(np.float32)
        scale = 2 * np.std(pixels @ template) / (template @ signal.ravel())
        lesion = (scale * signal.ravel()[under]).astype(np.float32)
        without, holding = (scores(pixels[:, under] + s, template[under]) for s in (0, lesion))
        rest = weighed & ~under
        common = scores(pixels[:, rest], template[rest]) if rest.any() else 0
        variance = ((without + common).var(axis=1) + (holding + common).var(axis=1)) / 2
        return (holding - without).mean(axis=1) / np.sqrt(variance + static**2)

    return run
