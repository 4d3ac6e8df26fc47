"""A mass in 3-D power-law noise, judged three ways: python examples/volumes.py

The voxels are 2 x 1 x 1 mm. The volume, its central slice and its projection hold the same mass.
"""

import numpy as np

import dprime as dp

shape, spacing = (17, 32, 32), (2, 1, 1)
noise = dp.PowerLawNoise(beta=3, shape=shape, spacing=spacing) + dp.WhiteNoise(2, shape)
mass = dp.signals.nodule(shape, diameter=8, amplitude=7, spacing=spacing)
volumes = noise.sample(600, seed=1)

plane = dp.channels.laguerre_gauss(32, width=4, count=4)
banks = {
    "volume": dp.channels.laguerre_gauss(shape, width=4, count=4, spacing=spacing),
    "slice": dp.channels.multi_slice(plane, slices=17, chosen=8),
    "projection": np.repeat(plane[:, None], 17, axis=1),
}
for name, bank in banks.items():
    observer = dp.Hotelling(bank)
    found = dp.evaluate(observer, absent=volumes[:300], present=volumes[300:] + mass, signal=mass)
    exact = dp.predict(observer, signal=mass, noise=noise, region_mean="ignored")
    limits = f"{found.low:.2f} to {found.high:.2f}"
    print(f"{name}: d' = {found.d_prime:.2f} ({limits}); exactly {exact:.2f}")
