"""The regions measured, the NPS, the TTF and Fourier d'."""

from collections.abc import Iterator

import numpy as np
from matplotlib.patches import Circle, Rectangle

from dprime.pixels import region_box
from dprime.report import figures
from dprime.report.figures import Plot
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.studies.study import Findings

_FREQUENCY = "Frequency (cycles per mm)"


def draw(spec: NoiseResolutionSpec, findings: Findings) -> Iterator[Plot]:
    yield _spectrum(findings)
    if spec.inserts:
        yield _resolution(findings)
    yield _regions(spec, findings)


def _spectrum(findings: Findings) -> Plot:
    figure, (plane, radial) = figures.panels(2, size=(3.7, 2.8))
    down, across = 0.5 / findings.arrays["spacing_mm"]
    shown = plane.imshow(
        np.fft.fftshift(findings.arrays["nps"]), extent=(-across, across, down, -down)
    )
    figure.colorbar(shown, ax=plane)
    plane.set(xlabel=_FREQUENCY, ylabel=_FREQUENCY)
    table = findings.tables["nps"]
    radial.plot(table["frequency"], table["nps"], color=figures.colour(0), marker=".")
    radial.set(xlabel=_FREQUENCY, ylabel="NPS (value² mm²)", ylim=(0, None))
    return Plot("nps", "The noise power spectrum, and its radial mean.", figure)


def _resolution(findings: Findings) -> Plot:
    figure, (transfer, task) = figures.panels(2, size=(3.7, 2.9))
    transfer.axhline(0.5, color="0.8", linewidth=0.8)
    detectability = findings.tables["detectability"]
    for index, (name, rows) in enumerate(findings.tables["ttf"].groupby("insert", sort=False)):
        transfer.plot(rows["frequency"], rows["ttf"], color=figures.colour(index), label=name)
        for observer, own in detectability[detectability["insert"] == name].groupby("observer"):
            style = {"npw": "-", "npwe": "--"}.get(str(observer), ":")
            task.plot(own["diameter_mm"], own["d_prime"], f".{style}", color=figures.colour(index))
    transfer.set(xlabel=_FREQUENCY, ylabel="TTF", ylim=(0, None))
    task.set(xlabel="Disk diameter (mm)", ylabel="Fourier d'", ylim=(0, None))
    figures.legend_below(figure)
    caption = "Each insert's TTF, and the d' of disks: NPW solid, NPWE dashed, any others dotted."
    return Plot("ttf", caption, figure)


def _regions(spec: NoiseResolutionSpec, findings: Findings) -> Plot:
    figure, panels = figures.panels(3 if spec.inserts else 2, size=(3.0, 2.8))
    noise, picture = findings.tables["noise"].iloc[0], findings.arrays["noise_picture"]
    window = noise["mean"] - 8 * noise["noise_sd"], noise["mean"] + 8 * noise["noise_sd"]
    look: figures.Look = {"fill": False, "color": figures.colour(1), "linewidth": 0.9}
    figures.show_image(panels[0], picture, "Noise regions", *window)
    for center in spec.noise.centers:
        rows, columns = region_box(picture.shape, center, side := spec.noise.size)
        panels[0].add_patch(Rectangle((columns.start - 0.5, rows.start - 0.5), side, side, **look))
    if spec.inserts:
        figures.show_image(panels[1], findings.arrays["insert_picture"], "Inserts", *window)
        for insert, (_, found) in zip(
            spec.inserts, findings.tables["inserts"].iterrows(), strict=True
        ):
            panels[1].add_patch(
                Circle((found["column"], found["row"]), 1.8 * insert.radius, **look)
            )
    slices = findings.tables["slices"]
    panels[-1].plot(slices["slice"], slices["mean"], "o", color=figures.colour(0))
    panels[-1].locator_params("x", integer=True)
    panels[-1].set(xlabel="Slice", ylabel="Mean of the noise regions")
    return Plot("regions", "What was measured, on the mean slice, and each slice's mean.", figure)
