"""The noise within an observer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeVar

from dprime._support import arguments as check
from dprime._support.arguments import Floats

_Variance = TypeVar("_Variance", float, Floats)


@dataclass(frozen=True)
class InternalNoise:
    """The noise within an observer, with the variance static² + induced x that of the images.

    Parameters
    ----------
    static : float
        The SD of the white pixel noise that would do the same harm, in pixel values. For a scoring
        function it is in the unit of the scores.
    induced : float
        The added variance, as a share of the variance that the images cause.
    where : {"decision", "channels"}
        Whether it is added to the decision variable or to each channel of a Hotelling observer.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> observer = dp.NPW(internal_noise=dp.InternalNoise(induced=3))
    >>> round(dp.predict(observer, signal=np.ones((8, 8)), noise=dp.WhiteNoise(1, 8)), 9)
    4.0
    """

    static: float = 0.0
    induced: float = 0.0
    where: Literal["decision", "channels"] = "decision"

    def __post_init__(self) -> None:
        check.number("static", self.static, least=0)
        check.number("induced", self.induced, least=0)
        check.choice("where", self.where, ("decision", "channels"))

    def variance(self, external: _Variance) -> _Variance:
        """Returns the variance of the internal noise.

        Parameters
        ----------
        external : float or ndarray
            The variance that the images cause.
        """
        return self.static**2 + self.induced * external
