"""The GMM-UBM: a speaker is the background mixture with its means moved by MAP adaptation.

Scoring is linear. The paper's recipe takes the first-order term of the log-likelihood ratio; the
tuned one takes the cosine between compensated vectors of all the adapted means.
"""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from app.arrays import Floats
from app.audio.speech import Speech
from app.features.deltas import deltas
from app.models.classical import Background, Pieces, pooled_frames, whitening
from app.models.mel_model import MelModel, MelParameters, cepstra_of
from app.models.mixture import Mixture


class GmmParameters(MelParameters):
    #: How many of the cepstra also give their slope over time.
    n_deltas: int = Field(default=30, ge=0)
    n_components: int = Field(default=32, ge=1, le=1024)
    #: A component's mean moves half way to the speaker's after this many frames.
    relevance: float = Field(default=4, gt=0)
    #: Only this many cepstra decide which component a frame belongs to. The first ones say which
    #: sound it is; with the later ones, speakers would fall into components of their own.
    n_aligned: int = Field(default=10, ge=1)
    #: Take out the correlation between features that the components have in common.
    decorrelate: bool = True


class GmmModel(MelModel[GmmParameters]):
    KIND = "gmm"
    PARAMETERS = GmmParameters
    RECIPES: ClassVar[dict[str, dict[str, Any]]] = {
        "tuned": GmmParameters().model_dump(),
        "paper": GmmParameters(
            n_cepstra=15,
            loudness=False,
            wide_bands=26,
            narrow_bands=20,
            n_deltas=0,
            n_components=32,
            relevance=16,
            n_aligned=15,
            decorrelate=False,
            mean_removal=1,
            nuisance_rank=0,
        ).model_dump(),
    }

    @staticmethod
    def features(speech: Speech, parameters: GmmParameters) -> Floats:
        cepstra = cepstra_of(speech, parameters)
        return np.column_stack([cepstra, deltas(cepstra[:, : parameters.n_deltas])])

    @classmethod
    def fit_background(
        cls, pieces: Pieces, parameters: GmmParameters, rng: np.random.Generator
    ) -> Background:
        """The mixture that shares out frames, and each component's spread over all the features."""
        frames = pooled_frames(pieces)
        aligned = np.ascontiguousarray(frames[:, : parameters.n_aligned])
        mixture = Mixture.fit(aligned, parameters.n_components, rng)
        shares = mixture.responsibilities(aligned)
        rotation = np.eye(frames.shape[1], dtype=np.float32)
        if parameters.decorrelate:
            rotation = whitening(frames - shares.T @ Mixture.of(frames, shares).means)
        whole = Mixture.of(frames @ rotation, shares)
        spreads = np.sqrt(whole.variances)
        return {
            **mixture._asdict(),
            "rotation": rotation,
            "centres": whole.means,
            "spreads": spreads,
        }

    @staticmethod
    def summarise(frames: Floats, background: Background, parameters: GmmParameters) -> Floats:
        """Per component: its frames' summed offsets in standard deviations, and their count."""
        mixture = Mixture(*(background[name] for name in Mixture._fields))
        shares = mixture.responsibilities(frames[:, : parameters.n_aligned])
        counts = shares.sum(axis=1, keepdims=True)
        sums = shares @ frames @ background["rotation"]
        offsets = (sums - counts * background["centres"]) / background["spreads"]
        return np.column_stack([offsets, counts]).ravel()

    @staticmethod
    def supervector(
        statistics: Floats, background: Background, parameters: GmmParameters
    ) -> Floats:
        """How far MAP moves each mean, scaled so that half the squared length bounds the KL."""
        weights = background["weights"][:, None]
        sums = statistics.reshape(len(weights), -1)
        return (np.sqrt(weights) * sums[:, :-1] / (sums[:, -1:] + parameters.relevance)).ravel()

    def frame_terms(self, statistics: Floats, background: Background) -> Floats:
        """The gradient of the log-likelihood per frame, with respect to the scaled means."""
        weights = background["weights"][:, None]
        sums = statistics.reshape(len(weights), -1)
        return (sums[:, :-1] / np.sqrt(weights) / sums[:, -1].sum()).ravel()
