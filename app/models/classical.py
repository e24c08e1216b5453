"""What the gaussian, fbm and gmm models share: parameters, a background per band, and fitting."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from app.arrays import Floats
from app.audio.speech import SAMPLE_RATE_HZ, Band, Speech
from app.errors import SetupError
from app.features.mel import MelOptions
from app.models.compensation import fit_compensation
from app.models.registry import digest_of, write_description

#: A band's fitted arrays, by name.
Background = dict[str, Floats]
#: For each speaker, the (n_frames, n_features) of each piece of their speech.
Pieces = Sequence[Sequence[Floats]]

BACKGROUND_FILE = "background.npz"
# Pieces about as long as a probe show how one speaker varies with the words spoken.
PIECE_FRAMES = 400
# Enough to fit a mixture or a covariance to; more would only take time.
MOST_POOLED_FRAMES = 200_000
# Codecs and resamplers each treat the top of the wide band in their own way, so it is left out.
EDGES_HZ = {Band.WIDE: (50, 7400), Band.NARROW: (300, 3400)}
DECIMATION = {Band.WIDE: 1, Band.NARROW: 2}


class Parameters(BaseModel):
    """The defaults are the tuned recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    #: How many directions of session variation to suppress; 0 turns compensation off.
    nuisance_rank: int = Field(default=100, ge=0)


class ClassicalModel[P: Parameters](ABC):
    """Speech -> frames of features -> statistics, against the background of the speech's band."""

    KIND: ClassVar[str]
    #: Raised whenever a change to the code gives other statistics or voiceprints.
    REVISION: ClassVar[int] = 1
    PARAMETERS: type[P]
    #: Parameters by name: "tuned", and "paper" if there is one.
    RECIPES: ClassVar[dict[str, dict[str, Any]]]

    def __init__(self, folder: Path, parameters: Mapping[str, Any]) -> None:
        self.parameters = self.parse(parameters)
        self._backgrounds: dict[Band, Background] = {}
        with np.load(folder / BACKGROUND_FILE) as arrays:
            for key, array in arrays.items():
                band, name = key.split(".")
                self._backgrounds.setdefault(Band(band), {})[name] = array.astype(np.float32)
        self.fingerprint = digest_of(
            self.KIND, self.REVISION, self.parameters.model_dump(), folder / BACKGROUND_FILE
        )

    @staticmethod
    @abstractmethod
    def features(speech: Speech, parameters: P) -> Floats:
        """(n_frames, n_features)."""

    @staticmethod
    @abstractmethod
    def summarise(frames: Floats, background: Background, parameters: P) -> Floats:
        """Flat statistics that add."""

    @staticmethod
    @abstractmethod
    def supervector(statistics: Floats, background: Background, parameters: P) -> Floats:
        """The speaker's model as one vector, on which session compensation works."""

    @classmethod
    @abstractmethod
    def fit_background(cls, pieces: Pieces, parameters: P, rng: np.random.Generator) -> Background:
        """What `summarise` and `supervector` need, for one band."""

    def measure(self, speech: Speech) -> Floats:
        frames = self.features(speech, self.parameters)
        return self.summarise(frames, self.background(speech.band), self.parameters)

    def background(self, band: Band) -> Background:
        if band not in self._backgrounds:
            raise SetupError(
                f"This {self.KIND} model was trained without {band}-band speech, so it cannot "
                f"measure any. Train it on a corpus that has {band}-band recordings."
            )
        return self._backgrounds[band]

    @classmethod
    def parse(cls, parameters: Mapping[str, Any]) -> P:
        try:
            return cls.PARAMETERS.model_validate(parameters)
        except ValidationError as error:
            faults = "; ".join(
                ": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()
            )
            raise SetupError(
                f"The {cls.KIND} model cannot use these parameters ({faults}). "
                f"Its parameters are {', '.join(cls.PARAMETERS.model_fields)}."
            ) from error

    @classmethod
    def fit(
        cls,
        speakers: Sequence[Sequence[Speech]],
        folder: Path,
        parameters: Mapping[str, Any],
        seed: int,
    ) -> None:
        """Write a model folder, with a background for each band that the speech comes in.

        What differs among one speaker's recordings is learnt as nuisance, so they should include
        copies through other microphones, rooms and noise.
        """
        parsed = cls.parse(parameters)
        arrays: dict[str, Any] = {}
        for band, pieces in cls._pieces_by_band(speakers, parsed).items():
            background = cls._fit_band(pieces, parsed, np.random.default_rng(seed))
            arrays |= {f"{band}.{name}": array for name, array in background.items()}
        if not arrays:
            raise SetupError("There is no speech to train on. Give a corpus with audio in it.")
        folder.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(folder / BACKGROUND_FILE, **arrays)
        write_description(folder, cls.KIND, parsed.model_dump())

    @classmethod
    def _fit_band(cls, pieces: Pieces, parameters: P, rng: np.random.Generator) -> Background:
        background = cls.fit_background(pieces, parameters, rng)
        if not parameters.nuisance_rank:
            return background

        def vector(frames: Floats) -> Floats:
            statistics = cls.summarise(frames, background, parameters)
            return cls.supervector(statistics, background, parameters)

        vectors = [np.array([vector(frames) for frames in own]) for own in pieces]
        return background | fit_compensation(vectors, parameters.nuisance_rank)

    @classmethod
    def _pieces_by_band(
        cls, speakers: Sequence[Sequence[Speech]], parameters: P
    ) -> Mapping[Band, Pieces]:
        by_band: dict[Band, list[list[Floats]]] = {}
        for recordings in speakers:
            own: dict[Band, list[Floats]] = {}
            for speech in recordings:
                frames = cls.features(speech, parameters)
                n_pieces = max(1, round(len(frames) / PIECE_FRAMES))
                own.setdefault(speech.band, []).extend(np.array_split(frames, n_pieces))
            for band, pieces in own.items():
                by_band.setdefault(band, []).append(pieces)
        return by_band


def at_own_rate(speech: Speech, **options: Any) -> tuple[Floats, MelOptions]:
    """The samples at their band's own rate, and the options that analyse just that band."""
    step = DECIMATION[speech.band]
    low_hz, high_hz = EDGES_HZ[speech.band]
    return speech.samples[::step], MelOptions(
        SAMPLE_RATE_HZ // step, low_hz=low_hz, high_hz=high_hz, window="hamming", **options
    )


def pooled_frames(pieces: Pieces) -> Floats:
    """Frames spread evenly over all the speakers' speech."""
    flat = [frames for own in pieces for frames in own]
    step = 1 + sum(map(len, flat)) // MOST_POOLED_FRAMES
    return np.concatenate([frames[::step] for frames in flat])


def whitening(frames: Floats) -> Floats:
    """The symmetric matrix that gives (n_frames, n_features) the identity as its covariance."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(frames.T)))
    spreads = np.sqrt(np.maximum(variances, 1e-8))
    return (axes / spreads @ axes.T).astype(np.float32)
