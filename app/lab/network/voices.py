"""Draws training examples, and multiplies the speakers by playing them faster and slower."""

import numpy as np
import soxr
import torch
from torch import Tensor

from app.arrays import Doubles, Floats, Integers
from app.audio.band import telephone_filter
from app.audio.speech import SAMPLE_RATE_HZ
from app.features.mel import MelOptions, mel_filters, power_spectrum
from app.lab.conditions import Condition, Sounds
from app.lab.network.speech_store import SpeechStore

# A frame longer than Kaldi's resolves the harmonics of low voices at no extra cost.
MEL = MelOptions(frame_ms=32, hop_ms=15, high_hz=7600)
N_BINS = MEL.n_fft // 2 + 1
#: A speaker played at each of these speeds counts as another voice.
VOICE_SCALES = 1.085 ** np.arange(-2, 3)
#: Within one voice the pitch varies and the formants stay, as they do from day to day.
PITCH_SCALES = np.exp(0.04 * np.array([-1.6, -0.7, 0, 0, 0.7, 1.6]))
#: So many examples share each condition, so that a condition cannot tell voices apart.
EXAMPLES_PER_CONDITION = 8
NARROW_SHARE = 0.27
# The other narrow examples are only filtered, as a wide enrolment is to meet a call.
_CODED_SHARE_OF_NARROW = 0.6
# Below 1, speakers with little speech are drawn more often than their share of the hours.
_LENGTH_EXPONENT = 0.7
# Hops between examples that are joined, so that no frame holds two of them.
_GAP_HOPS = 2


class Voices:
    def __init__(self, store: SpeechStore, sounds: Sounds) -> None:
        self._store, self._sounds = store, sounds
        self._filters = torch.from_numpy(mel_filters(MEL))
        self._warps = torch.tensor(np.array([pitch_warp(p) for p in PITCH_SCALES], np.float32))
        self._weights = torch.tensor(store.lengths**_LENGTH_EXPONENT).repeat_interleave(
            len(VOICE_SCALES)
        )

    def __len__(self) -> int:
        return len(self._weights)

    def draw(self, count: int) -> Tensor:
        """Up to `count` different voices."""
        return torch.multinomial(self._weights, min(count, len(self)))

    def speak(self, voices: Tensor, n_frames: int, rng: np.random.Generator) -> Tensor:
        """Log-mel (len(voices), n_frames, n_bands). Random groups of them share a condition."""
        power = torch.empty(len(voices), n_frames, MEL.n_bands)
        for group in torch.tensor(rng.permutation(len(voices))).split(EXAMPLES_PER_CONDITION):
            power[group] = self._record(voices[group].numpy(), n_frames, rng) @ self._filters
        return (power + 1e-9).log()

    def _record(self, voices: Integers, n_frames: int, rng: np.random.Generator) -> Tensor:
        """Power spectra (len(voices), n_frames, N_BINS) of voices that speak in one condition."""
        n_samples = (n_frames + _GAP_HOPS) * MEL.hop_length
        samples = np.concatenate([self._say(voice, n_samples, rng) for voice in voices])
        is_narrow = rng.random() < NARROW_SHARE
        is_coded = is_narrow and rng.random() < _CODED_SHARE_OF_NARROW
        samples = Condition.everyday(rng, self._sounds, is_coded).apply(samples, rng)
        if is_narrow:
            samples = telephone_filter(samples)
        spectra = power_spectrum(np.pad(samples, (0, MEL.frame_length - MEL.hop_length)), MEL)
        power = torch.from_numpy(spectra).view(len(voices), -1, N_BINS)[:, :n_frames]
        if is_narrow:  # A warp would move the line's sharp edges too.
            return power
        warps = self._warps[rng.integers(len(PITCH_SCALES), size=len(voices)).tolist()]
        return ((power + 1e-9).log_() @ warps).exp_()

    def _say(self, voice: int, n_samples: int, rng: np.random.Generator) -> Floats:
        speaker, scale = divmod(voice, len(VOICE_SCALES))
        speed = VOICE_SCALES[scale]
        crop = self._store.crop(speaker, round(n_samples * speed) + 8, rng)
        # The quickest setting leaves no empty band at the top to give a slowed voice away.
        return soxr.resample(crop, SAMPLE_RATE_HZ * speed, SAMPLE_RATE_HZ, "QQ")[:n_samples]


def pitch_warp(scale: float) -> Doubles:
    """The matrix that stretches a log spectrum's harmonics and leaves its envelope.

    The envelope is the cepstrum below about 2.2 ms; the rest is the harmonics.
    """
    quefrencies = np.arange(N_BINS)
    phases = np.outer(quefrencies, np.linspace(0, np.pi, N_BINS))
    envelope = np.clip((44 - quefrencies[:, None]) / 16, 0, 1)
    waves = envelope * np.cos(phases) + (1 - envelope) * np.cos(phases / scale)
    return np.linalg.solve(np.cos(phases), waves)
