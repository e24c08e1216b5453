"""Hurst exponents by the wavelet estimator of Veitch and Abry (1999).

The mean squared detail coefficient at scale j grows as 2^(j * slope). The slope is 2H + 1 for
fractional Brownian motion, and 2H - 1 for its increments, fractional Gaussian noise.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pywt
from scipy.special import digamma, zeta

from app.arrays import Doubles, Floats

Process = Literal["motion", "noise"]

#: Daubechies' wavelet with 12 coefficients.
WAVELET = "db6"


def wavelet_details(series: Floats, n_scales: int, wavelet: str = WAVELET) -> list[Floats]:
    """Detail coefficients of each column of (n_frames, n_series), finest scale first.

    Coefficients that reach past either end are left out, as padding would bias their energy.
    So a scale that the series is too short for has no rows: scale j of db6 needs about 11 * 2^j.
    """
    overhang = pywt.Wavelet(wavelet).dec_len // 2 - 1
    details = []
    smooth = np.ascontiguousarray(series.T)
    for _ in range(n_scales):
        inside = slice(overhang, smooth.shape[1] // 2)
        low, high = pywt.dwt(smooth, wavelet, mode="zero") if smooth.size else (smooth, smooth)
        smooth = low[:, inside]
        details.append(high[:, inside].T)
    return details


@dataclass(frozen=True)
class LogScaleDiagram:
    """Log2 of the mean detail energy, (n_scales, n_series), and its variance at each scale."""

    scales: Doubles
    log2_energies: Doubles
    variances: Doubles

    @classmethod
    def of(cls, series: Floats, n_scales: int, wavelet: str = WAVELET) -> LogScaleDiagram:
        """The diagram of (n_frames, n_series), on the scales that it is long enough for."""
        details = wavelet_details(series, n_scales, wavelet)
        energies = np.array([np.square(d).sum(axis=0) for d in details], np.float64)
        return cls.from_energies(energies, np.array([len(d) for d in details], np.float64))

    @classmethod
    def from_energies(cls, energies: Floats | Doubles, counts: Floats | Doubles) -> LogScaleDiagram:
        """From sums of squared details (n_scales, n_series), and how many each scale had."""
        present = counts > 0
        half = counts[present] / 2
        means = np.maximum(energies[present] / counts[present, None], 1e-30)
        # The logarithm of a mean of few squares falls short of the logarithm of their variance.
        bias = digamma(half) / np.log(2) - np.log2(half)
        scales = np.flatnonzero(present).astype(np.float64) + 1
        return cls(scales, np.log2(means) - bias[:, None], zeta(2, half) / np.log(2) ** 2)

    def line(self, first_scale: int, last_scale: int) -> tuple[Doubles, Doubles]:
        """Slopes and intercepts (n_series,) by weighted least squares over those scales."""
        used = (self.scales >= first_scale) & (self.scales <= last_scale)
        if used.sum() < 2:
            raise ValueError(f"need two scales from {first_scale} to {last_scale}: too few frames")
        weights = 1 / self.variances[used]
        weights /= weights.sum()
        centre = weights @ self.scales[used]
        offsets = self.scales[used] - centre
        slopes = (weights * offsets) @ self.log2_energies[used] / (weights @ offsets**2)
        return slopes, weights @ self.log2_energies[used] - slopes * centre

    def hurst(self, first_scale: int, last_scale: int, process: Process = "motion") -> Doubles:
        """H of each series. It falls outside 0 to 1 when the series is not such a process."""
        slopes, _ = self.line(first_scale, last_scale)
        return (slopes - 1) / 2 if process == "motion" else (slopes + 1) / 2
