"""Petry and Barone (2001): a speaker is one Gaussian over LPC cepstra and the fractal dimension.

Two Gaussians are compared by their Bhattacharyya distance. Frames are whitened so that the
background is the standard normal, which changes no distance.
"""

from functools import cache
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from app.arrays import Doubles, Floats, Integers
from app.audio.speech import Band, Speech
from app.features.fractal import FRAME_MS, cutoff_bins, fractal_dimension
from app.features.lpc import autocorrelation, durbin, lpc_cepstra
from app.features.mel import power_spectrum
from app.models.bhattacharyya import bhattacharyya, pack_gaussian
from app.models.classical import (
    EDGES_HZ,
    Background,
    ClassicalModel,
    Parameters,
    Pieces,
    at_own_rate,
    pooled_frames,
    whitening,
)
from app.models.compensation import compensate

# The mean carries the microphone as well as the voice, so it counts for less than the covariance.
MEAN_WEIGHT = 0.5
# Compensated Gaussians all lie this far from the background, in the units of `_flatten`.
RADIUS = 1.0
# Few enough for the spectra to stay in the processor's cache.
BLOCK_FRAMES = 512


class GaussianParameters(Parameters):
    n_cepstra: int = Field(default=28, ge=1, le=64)
    fractal_dimension: bool = True
    wide_order: int = Field(default=28, ge=1, le=64)
    narrow_order: int = Field(default=22, ge=1, le=48)
    #: The predictor sees frequency as ln(1 + f / warp_hz); 700 is the mel scale, 0 is linear.
    warp_hz: float = Field(default=700, ge=0)
    preemphasis: float = Field(default=0.97, ge=0, le=1)
    #: The covariance is shrunk as if this many frames of background had been heard too.
    prior_frames: float = Field(default=30, ge=0.01)


class GaussianModel(ClassicalModel[GaussianParameters]):
    """The raw score is the probe's distance to the background less its distance to the speaker."""

    KIND = "gaussian"
    PARAMETERS = GaussianParameters
    RECIPES: ClassVar[dict[str, dict[str, Any]]] = {
        "tuned": GaussianParameters().model_dump(),
        "paper": GaussianParameters(
            n_cepstra=17,
            wide_order=17,
            narrow_order=17,
            warp_hz=0,
            preemphasis=0,
            prior_frames=1,
            nuisance_rank=0,
        ).model_dump(),
    }
    is_linear = False

    @staticmethod
    def features(speech: Speech, parameters: GaussianParameters) -> Floats:
        samples, options = at_own_rate(
            speech, frame_ms=FRAME_MS, preemphasis=parameters.preemphasis
        )
        order = parameters.wide_order if speech.band is Band.WIDE else parameters.narrow_order
        hz = np.linspace(0, options.sample_rate_hz / 2, options.n_fft // 2 + 1)
        low_hz, high_hz = EDGES_HZ[speech.band]
        first, last = np.flatnonzero((hz >= low_hz) & (hz <= high_hz))[[0, -1]]
        angles = _angles(hz[first : last + 1], parameters.warp_hz)
        step = BLOCK_FRAMES * options.hop_length
        span = step - options.hop_length + options.frame_length
        blocks = []
        for start in range(0, len(samples), step):
            power = power_spectrum(samples[start : start + span], options)[:, first : last + 1]
            predictors = durbin(autocorrelation(power, angles, order))
            columns = [lpc_cepstra(predictors, parameters.n_cepstra)]
            if parameters.fractal_dimension:
                columns.append(fractal_dimension(power, cutoff_bins(predictors, angles), first))
            blocks.append(np.column_stack(columns))
        return np.concatenate(blocks)

    @staticmethod
    def summarise(frames: Floats, background: Background, parameters: GaussianParameters) -> Floats:
        """The sum of x x', with a 1 appended to x so that it holds the sum and the count too."""
        white = (frames - background["mean"]) @ background["whitening"]
        extended = np.column_stack([white, np.ones(len(white), np.float32)])
        return (extended.T @ extended)[_triangle(extended.shape[1])]

    @classmethod
    def fit_background(
        cls, pieces: Pieces, parameters: GaussianParameters, rng: np.random.Generator
    ) -> Background:
        pooled = pooled_frames(pieces)
        return {"mean": pooled.mean(axis=0), "whitening": whitening(pooled)}

    @staticmethod
    def supervector(
        statistics: Floats, background: Background, parameters: GaussianParameters
    ) -> Floats:
        return _flatten(*_estimate(statistics, parameters))

    def voiceprint(self, statistics: Floats, band: Band) -> Floats:
        mean, covariance = _estimate(statistics, self.parameters)
        if self.parameters.nuisance_rank:
            direction = compensate(_flatten(mean, covariance), self.background(band))
            mean, covariance = _unflatten(RADIUS * direction, len(mean))
        return pack_gaussian(mean, covariance)

    def probe(self, statistics: Floats, band: Band) -> Floats:
        """The probe's Gaussian, followed by its distance to the background."""
        gaussian = self.voiceprint(statistics, band)
        n_features = len(self.background(band)["mean"])
        standard = pack_gaussian(np.zeros(n_features), np.eye(n_features))
        return np.append(gaussian, bhattacharyya(gaussian, standard[None]))

    def score(self, probe: Floats, voiceprints: Floats) -> Floats:
        return probe[-1] - bhattacharyya(probe[:-1], voiceprints)


def _angles(hz: Doubles, warp_hz: float) -> Doubles:
    """Stretch the band over 0 to pi, so that no pole is spent on what lies outside it."""
    warped = np.log1p(hz / warp_hz) if warp_hz else hz
    return np.pi * (warped - warped[0]) / (warped[-1] - warped[0])


def _estimate(statistics: Floats, parameters: GaussianParameters) -> tuple[Doubles, Doubles]:
    """The mean, and the covariance shrunk towards the background's."""
    size = parameters.n_cepstra + parameters.fractal_dimension
    sums = _symmetric(statistics, size + 1)
    n_frames = sums[-1, -1]
    mean = sums[-1, :-1] / n_frames
    scatter = sums[:-1, :-1] - n_frames * np.outer(mean, mean)
    prior = parameters.prior_frames
    return mean, (scatter + prior * np.eye(size)) / (n_frames + prior)


def _flatten(mean: Doubles, covariance: Doubles) -> Floats:
    """A Gaussian as a vector: the mean, and the matrix logarithm of the covariance.

    Every such vector maps back to a valid Gaussian, however it is compensated. Near the
    background, the Bhattacharyya distance is an eighth of the squared distance between vectors.
    """
    variances, axes = np.linalg.eigh(covariance)
    logarithm = axes * np.log(np.maximum(variances, 1e-6)) @ axes.T
    entries = logarithm[_triangle(len(mean))] * _entry_weights(len(mean))
    return np.concatenate([MEAN_WEIGHT * mean, entries], dtype=np.float32)


def _unflatten(vector: Floats, size: int) -> tuple[Doubles, Doubles]:
    """The inverse of `_flatten`, but that the mean keeps its lesser weight."""
    exponents, axes = np.linalg.eigh(_symmetric(vector[size:] / _entry_weights(size), size))
    return vector[:size].astype(np.float64), axes * np.exp(exponents) @ axes.T


def _symmetric(entries: Floats, size: int) -> Doubles:
    rows, columns = _triangle(size)
    matrix = np.empty((size, size))
    matrix[rows, columns] = matrix[columns, rows] = entries
    return matrix


def _entry_weights(size: int) -> Floats:
    """An entry off the diagonal stands for two."""
    rows, columns = _triangle(size)
    return np.where(rows == columns, np.sqrt(0.5), 1).astype(np.float32)


@cache
def _triangle(size: int) -> tuple[Integers, Integers]:
    return np.tril_indices(size)
