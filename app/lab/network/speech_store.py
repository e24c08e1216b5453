"""The training speech on disk, decoded and cut free of pauses once so that every batch is cheap."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from app.arrays import Floats, Integers
from app.audio.pcm import as_floats
from app.audio.recording import speech_in
from app.audio.speech import FULL_SCALE, SAMPLE_RATE_HZ
from app.errors import SetupError
from app.lab.corpus import Speaker
from app.lab.material import read_voice
from app.lab.parallel import parallel_map

MAX_SAMPLES_PER_SPEAKER = 600 * SAMPLE_RATE_HZ
# Speakers whose speech is in memory at once.
_CHUNK = 100


@dataclass(frozen=True)
class SpeechStore:
    """16-bit samples, speaker after speaker: 115 MB for an hour."""

    samples: NDArray[np.int16]
    lengths: Integers

    @classmethod
    def read(cls, speakers: Sequence[Speaker], scratch: BinaryIO) -> Self:
        lengths = []
        for start in range(0, len(speakers), _CHUNK):
            description = f"Reading speakers from {start + 1} of {len(speakers)}"
            for samples in parallel_map(_speech_of, speakers[start : start + _CHUNK], description):
                scratch.write(samples.tobytes())
                lengths.append(len(samples))
        scratch.flush()
        return cls(np.memmap(scratch, np.int16, "r", shape=sum(lengths)), np.array(lengths))

    def crop(self, speaker: int, n_samples: int, rng: np.random.Generator) -> Floats:
        """From a random place in the speaker's speech, which is looped if it is short."""
        own = self.samples[self._starts[speaker] :][: self.lengths[speaker]]
        start = rng.integers(len(own))
        cut = own[start : start + n_samples]
        if len(cut) < n_samples:
            cut = np.append(cut, np.resize(own[:n_samples], n_samples - len(cut)))
        return as_floats(np.asarray(cut))

    @cached_property
    def _starts(self) -> Integers:
        return np.cumsum(self.lengths) - self.lengths


def _speech_of(speaker: Speaker) -> NDArray[np.int16]:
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
    speech = (np.concatenate(pieces) * FULL_SCALE).astype(np.int16)
    if not speech.any():
        raise SetupError(f"Speaker {speaker.name} has no speech. Remove that folder.")
    return speech
