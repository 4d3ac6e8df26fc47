"""The images that each task needs to tell two methods apart: python examples/images_needed.py

The worse method has 15% more noise. The noise is white, the images are 48 x 48, and the signal is a
Gaussian whose SD is 2 pixels. Each figure is planned from one large simulated pilot.
"""

import numpy as np

import dprime as dp

PILOT = 8000
spot = dp.signals.gaussian(13, diameter=4.71)
spot /= np.linalg.norm(spot)
noise = dp.noise.white(PILOT, 48, seed=1), dp.noise.white(PILOT, 48, seed=2)
places = np.array([[12, 12], [12, 35], [35, 12], [35, 35], [24, 24]])


def judged(task: str, d_prime: float) -> dp.Evaluation | dp.Search:
    absent, present = noise[0], noise[1].copy()
    own = places[: 5 if task == "EFROC, five signals" else 1]
    for row, column in own:
        present[:, row - 6 : row + 7, column - 6 : column + 7] += d_prime * spot
    if task == "Known place":
        absent, present = (dp.regions(each, center=own[0], size=13) for each in (absent, present))
        return dp.evaluate(spot, absent=absent, present=present, region_mean="seen")
    endpoint = "lroc" if task == "LROC" else "efroc"
    keys = {"absent": absent, "present": present, "locations": [own] * PILOT}
    return dp.search(spot, signal=spot, endpoint=endpoint, region_mean="seen", **keys)


for task in ("Known place", "LROC", "EFROC, one signal", "EFROC, five signals"):
    pairs = ((judged(task, d / 1.15), judged(task, d)) for d in (1.5, 2, 3, 4))
    print(task, *(dp.images_for_verdict(dp.compare(*pair)) for pair in pairs), sep=" | ")
