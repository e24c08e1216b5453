"""The training speech as spectra on disk, computed once so that every batch is cheap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from app.arrays import Floats, Integers
from app.audio.recording import speech_in
from app.audio.speech import SAMPLE_RATE_HZ
from app.errors import SetupError
from app.features.mel import MelOptions, power_spectrum
from app.lab.corpus import Speaker
from app.lab.material import read_voice
from app.lab.parallel import parallel_map

# A frame longer than Kaldi's resolves the harmonics of low voices at no extra cost.
MEL = MelOptions(frame_ms=32, hop_ms=15, high_hz=7600)
N_BINS = MEL.n_fft // 2 + 1
MAX_SAMPLES_PER_SPEAKER = 300 * SAMPLE_RATE_HZ
# Speakers whose spectra are in memory at once.
_CHUNK = 200


@dataclass(frozen=True)
class Spectra:
    """Log power spectra (n_frames, N_BINS), speaker after speaker: 120 MB for an hour."""

    frames: NDArray[np.float16]
    lengths: Integers

    @classmethod
    def read(cls, speakers: Sequence[Speaker], scratch: BinaryIO) -> Self:
        lengths = []
        for start in range(0, len(speakers), _CHUNK):
            description = f"Reading speakers from {start + 1} of {len(speakers)}"
            for frames in parallel_map(_spectra_of, speakers[start : start + _CHUNK], description):
                scratch.write(frames.tobytes())
                lengths.append(len(frames))
        scratch.flush()
        frames = np.memmap(scratch, np.float16, "r", shape=(sum(lengths), N_BINS))
        return cls(frames, np.array(lengths))

    def crop(self, speakers: Integers, n_frames: int, rng: np.random.Generator) -> np.ndarray:
        """(len(speakers), n_frames, N_BINS) from random places and tempos, looped if short."""
        starts = (np.cumsum(self.lengths) - self.lengths)[speakers, None]
        lengths = self.lengths[speakers, None]
        offsets = np.arange(n_frames) * rng.uniform(0.87, 1.15, lengths.shape)
        return self.frames[starts + (offsets.astype(int) + rng.integers(lengths)) % lengths]


def _spectra_of(speaker: Speaker) -> NDArray[np.float16]:
    pieces: list[Floats] = [np.empty(0, np.float32)]
    room = MAX_SAMPLES_PER_SPEAKER
    # Shuffled, so that a speaker with too much speech keeps some of many sessions.
    for index in np.random.default_rng(0).permutation(len(speaker.files)):
        if (samples := read_voice(speaker.files[index], speaker.channel)) is None:
            continue
        pieces.append(speech_in(samples).samples[:room])
        room -= len(pieces[-1])
        if not room:
            break
    power = power_spectrum(np.concatenate(pieces), MEL)
    if not power.any():
        raise SetupError(f"Speaker {speaker.name} has no speech. Remove that folder.")
    return np.log(power + 1e-9).astype(np.float16)
