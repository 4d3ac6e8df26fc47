"""What further places in the absent images add to an estimate.

They help with the covariance. They help with the absent mean only as far as the places agree, since
each place in a real scan can have a pattern of its own.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtr

from dprime._arguments import Floats
from dprime.cases.dependence import Dependence


class Pooled(NamedTuple):
    """`residuals` are (places, images, k), about each place's mean.

    The absent mean is that of `blended`, which has `share` of the variance of one place. For a
    covariance, the further places count as `worth`.
    """

    residuals: Floats
    blended: Floats
    share: float
    worth: float


def pool_places(
    absent: Floats, spare: Floats, covariance: Floats, df: float, dependence: Dependence
) -> Pooled | None:
    """None if the noise at the other places is not that of `covariance`, the target's own."""
    every = np.concatenate([absent[None], spare])
    places, images, channels = every.shape
    means, left = every.mean(axis=1), images - dependence.of_mean[0]
    residuals = every - means[:, None]
    elsewhere = np.einsum("pni,pnj->ij", residuals[1:], residuals[1:]) / ((places - 1) * left)
    variances, axes = np.linalg.eigh(elsewhere)
    if variances[0] <= 1e-13 * variances[-1]:
        return None
    whiten = axes / np.sqrt(variances)
    other_df = (places - 1) * left / dependence.of_variance[0]
    ratio = np.trace(whiten.T @ covariance @ whiten) / channels * max(0, 1 - channels / other_df)
    if not 0.01 < fdtr(channels * df, channels * other_df, ratio) < 0.99:
        return None

    of_average = float(((residuals.mean(axis=0) @ whiten) ** 2).sum()) / (channels * left)
    of_average = min(1.0, max(of_average, 1 / places))
    correlation = (places * of_average - 1) / (places - 1)
    of_one_mean = dependence.of_mean[0] / images * max(1 - correlation, 1e-6)
    apart = (((means - means.mean(axis=0)) @ whiten) ** 2).sum(axis=1) / of_one_mean
    # The variance between the places' means, over what noise gives, at its upper 90% limit.
    excess = apart.sum() / chdtri(channels * (places - 1), 0.9)
    own = 1 - 1 / max(1.0, excess)
    if apart[0] * places / (places - 1) > chdtri(channels, 0.02):
        own = 1.0  # the target's own place is unlike the others
    worth = places / (1 + (places - 1) * correlation**2) - 1
    blended = own * absent + (1 - own) * every.mean(axis=0)
    return Pooled(residuals[1:], blended, own + (1 - own) * of_average, worth)
