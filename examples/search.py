"""A denoiser judged by search: python examples/search.py [FOLDER]

Each simulated image has a small disk at a place of its own, in lumpy anatomy with counting noise.
The denoiser is a median filter. It runs after the disk is added, so it can harm the disk too.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

import dprime as dp

count = 200
anatomy = dp.LumpyBackground(density=0.01, amplitude=1, sigma=4, shape=64)
images = dp.PoissonCounts(anatomy, gain=10, offset=200).sample(2 * count, seed=1)
absent, present = images[:count], images[count:]
places = np.random.default_rng(1).integers(10, 54, (count, 2))
present += [dp.signals.disk(64, 4, amplitude=20, center=place) for place in places]

sets = [
    {"name": name, "absent": method(absent), "present": method(present)}
    for name, method in (
        ("original", np.asarray),
        ("median", partial(median_filter, size=(1, 3, 3))),
    )
]
table = pd.DataFrame(places, columns=["row", "column"]).assign(slice=range(count))
spec = {
    "kind": "detectability",
    "seed": 1,
    "search": {},
    "paired": True,
    "margin_area": 0.1,
    "sets": sets,
    "targets": [{"positions": table, "diameter": 4, "contrast": 20}],
}
result = dp.run(spec, out=sys.argv[1] if len(sys.argv) > 1 else "results/search")
print(*result.summary, sep="\n")
