"""Sant'Ana, Coelho and Alcaim (2004): each row of features is a fractional Brownian motion.

A row's mean, variance and Hurst exponent define its fBm, whose histogram is the model. A voiceprint
is the table of log ratios between the speaker's histograms and the background's.
"""

from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.arrays import Floats
from app.audio.speech import Speech
from app.errors import SetupError
from app.features.hurst import LogScaleDiagram, Process, wavelet_details
from app.models.classical import Background, Pieces, pooled_frames, whitening
from app.models.fbm_histograms import Motions, count_bins, draw_distributions, path_histograms
from app.models.mel_model import MelModel, MelParameters, cepstra_of

# Enough for the average speaker's moments and wavelet energies.
MOST_PRIOR_SPEAKERS = 300


class FbmParameters(MelParameters):
    n_cepstra: int = Field(default=39, ge=1)
    loudness: bool = False
    wide_bands: int = Field(default=60, ge=2, le=80)
    narrow_bands: int = Field(default=40, ge=2, le=64)
    mean_removal: float = Field(default=0, ge=0, le=1)
    #: Further rows: the whitened cepstra turned back into this many points of a spectrum. Their
    #: variances carry the correlations between cepstra, which rows taken one by one would miss.
    n_spectral_rows: int = Field(default=60, ge=0, le=128)
    first_scale: int = Field(default=1, ge=1)
    last_scale: int = Field(default=3, le=8)
    #: Whether a row is read as the motion itself or as its increments, to turn a slope into H.
    process: Process = "motion"
    #: False gives every speaker the background's exponents, which shows what they contribute.
    hurst: bool = True
    #: Whose mean and variance the fBm takes: the row's, or those of its wavelet details.
    moments: Literal["rows", "details"] = "rows"
    n_paths: int = Field(default=256, ge=1, le=1024)
    #: A path is 2 ** path_levels steps long.
    path_levels: int = Field(default=6, ge=2, le=10)
    n_bins: int = Field(default=6, ge=2, le=128)
    #: The weight of the histograms of the paths' increments, beside those of their values.
    increment_weight: float = Field(default=0.2, ge=0)
    #: Variances and wavelet energies are shrunk as if this many background frames had been heard.
    prior_frames: float = Field(default=30, ge=0.01)

    @model_validator(mode="after")
    def _has_two_scales(self) -> Self:
        if self.first_scale >= self.last_scale:
            raise ValueError("first_scale must be less than last_scale")
        return self


class Sums(NamedTuple):
    """The statistics. The levels are the rows themselves, and then their details at each scale."""

    counts: Floats  # (n_levels,)
    totals: Floats  # (n_levels, n_rows)
    squares: Floats  # (n_levels, n_rows)
    histograms: Floats  # (n_rows * n_bins,), or empty when the probe's frames are not scored

    @classmethod
    def unpack(cls, statistics: Floats, parameters: FbmParameters) -> Sums:
        n_levels = parameters.last_scale + 1
        n_rows = parameters.loudness + parameters.n_cepstra + parameters.n_spectral_rows
        end = n_levels * (1 + 2 * n_rows)
        totals, squares = statistics[n_levels:end].reshape(2, n_levels, n_rows)
        return cls(statistics[:n_levels], totals, squares, statistics[end:])

    def hurst(self, parameters: FbmParameters) -> Floats:
        diagram = LogScaleDiagram.from_energies(self.squares[1:], self.counts[1:])
        hurst = diagram.hurst(parameters.first_scale, parameters.last_scale, parameters.process)
        return hurst.astype(np.float32)


class FbmModel(MelModel[FbmParameters]):
    KIND = "fbm"
    PARAMETERS = FbmParameters
    RECIPES: ClassVar[dict[str, dict[str, Any]]] = {
        "tuned": FbmParameters().model_dump(),
        "paper": FbmParameters(
            n_cepstra=15,
            wide_bands=26,
            narrow_bands=20,
            frame_ms=80,
            n_spectral_rows=0,
            first_scale=3,
            last_scale=5,
            n_paths=1,
            path_levels=10,
            n_bins=32,
            increment_weight=0,
            nuisance_rank=0,
        ).model_dump(),
    }

    @staticmethod
    def features(speech: Speech, parameters: FbmParameters) -> Floats:
        return cepstra_of(speech, parameters)

    @classmethod
    def fit_background(
        cls, pieces: Pieces, parameters: FbmParameters, rng: np.random.Generator
    ) -> Background:
        background = _fit_rows(pooled_frames(pieces), parameters)
        background["distributions"] = draw_distributions(
            parameters.n_paths, parameters.path_levels, rng
        )
        # Joined, so that even a corpus of single words reaches the coarsest scale.
        sample = pieces[:: 1 + len(pieces) // MOST_PRIOR_SPEAKERS]
        joined = np.concatenate([frames for own in sample for frames in own])
        everyone = cls.summarise(joined, background, parameters)
        if not Sums.unpack(everyone, parameters).counts.all():
            raise SetupError(
                f"{len(joined)} frames of speech are too few to reach wavelet scale "
                f"{parameters.last_scale}. Give more speech or a lower last_scale."
            )
        background["prior"] = everyone / np.float32(len(joined))
        background["hurst"] = Sums.unpack(everyone, parameters).hurst(parameters)
        background["histograms"] = _histograms(everyone, background, parameters)
        return background

    @staticmethod
    def summarise(frames: Floats, background: Background, parameters: FbmParameters) -> Floats:
        # The wavelet transform is linear, so it is taken of the cepstra, which are the fewer.
        centred = frames - background["mean"]
        levels = [centred, *wavelet_details(centred, parameters.last_scale)]
        levels = [level @ background["projection"] for level in levels]
        parts = [
            np.array([len(level) for level in levels]),
            *[level.sum(axis=0) for level in levels],
            *[np.einsum("fr,fr->r", level, level) for level in levels],
        ]
        if not parameters.nuisance_rank:
            parts.append(count_bins(levels[0], parameters.n_bins).ravel())
        return np.concatenate(parts, dtype=np.float32)

    @staticmethod
    def supervector(
        statistics: Floats, background: Background, parameters: FbmParameters
    ) -> Floats:
        """Log ratios, scaled so that a bin counts in a cosine by how often it is visited."""
        usual = background["histograms"]
        table = np.log(_histograms(statistics, background, parameters) / usual) * np.sqrt(usual)
        table[1] *= np.sqrt(parameters.increment_weight)
        return (table if parameters.nuisance_rank else table[0]).ravel()

    def frame_terms(self, statistics: Floats, background: Background) -> Floats:
        sums = Sums.unpack(statistics, self.parameters)
        return sums.histograms / sums.counts[0] / np.sqrt(background["histograms"][0]).ravel()


def _fit_rows(frames: Floats, parameters: FbmParameters) -> Background:
    """The map from cepstra to rows, which have zero mean and unit variance in the background."""
    projection = np.eye(frames.shape[1])
    if n_points := parameters.n_spectral_rows:
        quefrencies = np.arange(not parameters.loudness, parameters.n_cepstra + 1)
        cosines = np.cos(np.pi * np.outer(quefrencies, np.arange(n_points) + 0.5) / n_points)
        projection = whitening(frames) @ np.column_stack([projection, cosines])
    projection /= (frames @ projection).std(axis=0) + 1e-6
    return {"mean": frames.mean(axis=0), "projection": projection.astype(np.float32)}


def _histograms(statistics: Floats, background: Background, parameters: FbmParameters) -> Floats:
    """(2, n_rows, n_bins): the histograms of each row's fBm, and of its increments.

    Scales that the speech is too short for have the background's energies alone.
    """
    own = Sums.unpack(statistics, parameters)
    both = Sums.unpack(statistics + parameters.prior_frames * background["prior"], parameters)
    usual_hurst = background["hurst"]
    levels = slice(0, 1) if parameters.moments == "rows" else slice(1, None)
    count = max(float(own.counts[levels].sum()), 1)
    mean = own.totals[levels].sum(axis=0) / count
    variance = (both.squares[levels].sum(axis=0) - count * mean**2) / both.counts[levels].sum()
    hurst = both.hurst(parameters) if parameters.hurst else usual_hurst
    motions = Motions(mean, np.sqrt(np.maximum(variance, 1e-6)), hurst)
    return path_histograms(background["distributions"], motions, usual_hurst, parameters.n_bins)
