"""A speaker-embedding network in ONNX form, ours or a pretrained one, scored by cosine."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy.fft

from app.arrays import Floats
from app.audio.speech import SAMPLE_RATE_HZ, Band, Speech
from app.features.mel import MelOptions, log_mel
from app.models.registry import digest_of
from app.models.runtime import Network

NETWORK_FILE = "network.onnx"
LINES_FILE = "line_directions.npy"
# Longer speech is embedded in equal parts, which bounds memory.
MAX_WINDOW_S = 10
# Shorter speech is repeated: a network that strides by 8 needs a few outputs to pool.
MIN_WINDOW_S = 0.3


@dataclass(frozen=True)
class FrontEnd:
    """How a network wants its input. As a dictionary, it is in the `parameters` of `model.json`."""

    mel: MelOptions
    sample_scale: float = 1.0
    subtract_mean: bool = False
    #: Mirror the ends so that there is a frame for every hop: Kaldi's `snip_edges=false`.
    pad_edges: bool = False
    #: For a network that was not trained on telephone speech.
    restore_fundamental: bool = False

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> Self:
        return cls(**{**parameters, "mel": MelOptions(**parameters["mel"])})

    def features(self, samples: Floats, band: Band = Band.WIDE) -> Floats:
        """(n_frames, n_bands) for one window of samples."""
        if self.restore_fundamental and band == Band.NARROW:
            samples = with_fundamental(samples)
        if self.pad_edges:
            before = (self.mel.frame_length - self.mel.hop_length) // 2
            samples = np.pad(samples, (before, before + self.mel.hop_length // 2), "symmetric")
        energies = log_mel(samples * self.sample_scale, self.mel)
        return energies - energies.mean(axis=0) if self.subtract_mean else energies

    def windows(self, samples: Floats) -> list[Floats]:
        """The samples in as few equal parts as are short enough to embed."""
        least = round(MIN_WINDOW_S * SAMPLE_RATE_HZ)
        if len(samples) < least:
            return [np.resize(samples, least)]
        most = MAX_WINDOW_S * SAMPLE_RATE_HZ
        return np.array_split(samples, math.ceil(len(samples) / most))


class NeuralModel:
    """Statistics are the unit embedding times its seconds, so longer samples count for more."""

    is_linear = True

    def __init__(self, folder: Path, parameters: Mapping[str, Any]) -> None:
        front_end = dict(parameters)
        # A published network's embeddings have much in common, which differs by band. Left in, it
        # is all that remains when many short samples are added up, and strangers then match.
        centres = front_end.pop("centres", {})
        self._centres = {band: np.array(centres.get(band, 0), np.float32) for band in Band}
        #: Orthonormal rows: the ways in which telephone lines move an embedding.
        self._lines = np.load(folder / LINES_FILE) if front_end.pop("has_lines", False) else None
        self._front_end = FrontEnd.from_parameters(front_end)
        self._network = Network(folder / NETWORK_FILE)
        files = [folder / NETWORK_FILE, *([] if self._lines is None else [folder / LINES_FILE])]
        self.fingerprint = digest_of(*files, dict(parameters), MAX_WINDOW_S)

    def measure(self, speech: Speech) -> Floats:
        embeddings = [
            _unit(self._network.embed(self._front_end.features(window, speech.band)))
            for window in self._front_end.windows(speech.samples)
        ]
        centred = np.mean(embeddings, axis=0) - self._centres[speech.band]
        if self._lines is not None and speech.band is Band.NARROW:
            centred -= self._lines @ centred @ self._lines
        return centred * np.float32(speech.seconds)

    def voiceprint(self, statistics: Floats, band: Band) -> Floats:
        return _unit(statistics)

    def probe(self, statistics: Floats, band: Band) -> Floats:
        return _unit(statistics)

    def score(self, probe: Floats, voiceprints: Floats) -> Floats:
        return voiceprints @ probe


def with_fundamental(samples: Floats) -> Floats:
    """Refill what a telephone cuts below 300 Hz: rectified harmonics beat at the fundamental."""
    n_fft = scipy.fft.next_fast_len(len(samples), real=True)
    hz = np.fft.rfftfreq(n_fft, 1 / SAMPLE_RATE_HZ)
    passband = np.interp(hz, [40, 80, 250, 330], [0, 1, 1, 0]).astype(np.float32)
    bass = scipy.fft.irfft(scipy.fft.rfft(np.abs(samples), n_fft) * passband, n_fft)
    return samples + bass[: len(samples)]


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)
