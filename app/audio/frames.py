"""One channel cut into 20 ms frames, each marked as speech or not, a block at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from app.arrays import Flags, Floats, Integers
from app.audio.spectrum import FRAME_SIZE, bins_between, power_spectra
from app.audio.vad import CONTEXT_FRAMES, detect_speech
from app.features.framing import frame

RANGES_HZ = {
    "voice": (200, 3600),
    "bass": (60, 190),
    "middle": (2000, 3400),
    "treble": (4700, 7000),
    # Mirror images of each other about 4 kHz.
    "original": (2500, 3001),
    "image": (5000, 5501),
}
_RANGES = np.stack([bins_between(*edges_hz) for edges_hz in RANGES_HZ.values()], axis=1)


@dataclass(frozen=True)
class Frames:
    """Measurements of every frame, and the samples of those that hold speech."""

    numbers: Integers
    is_speech: Flags
    powers: Floats  # (n, len(RANGES_HZ))
    speech_samples: Floats  # (n_speech, FRAME_SIZE)

    @classmethod
    def join(cls, parts: Sequence[Frames]) -> Frames:
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def n_speech(self) -> int:
        return len(self.speech_samples)

    def power(self, name: str) -> Floats:
        """(n,) power in one of `RANGES_HZ`."""
        return self.powers[:, list(RANGES_HZ).index(name)]

    def select(self, keep: Flags) -> Frames:
        return Frames(
            self.numbers[keep],
            self.is_speech[keep],
            self.powers[keep],
            self.speech_samples[keep[self.is_speech]],
        )

    def without_speech(self, flags: Flags) -> Frames:
        """The same frames, with these no longer counted as speech."""
        kept = self.speech_samples[~flags[self.is_speech]]
        return replace(self, is_speech=self.is_speech & ~flags, speech_samples=kept)

    def split(self, n_speech: int) -> tuple[Frames, Frames]:
        """The frames before and from the speech frame that follows the first `n_speech`."""
        is_early = np.cumsum(self.is_speech) <= n_speech
        return self.select(is_early), self.select(~is_early)


def scan(samples: Floats, first: int = 0, n_before: int = 0, n_after: int = 0) -> Frames:
    """Find the speech. `n_before` and `n_after` frames at the ends serve only as context."""
    spectra = power_spectra(samples)
    wanted = slice(n_before, len(spectra) - n_after)
    is_speech = detect_speech(spectra)[wanted] if len(spectra) else np.zeros(0, bool)
    return Frames(
        np.arange(first, first + len(is_speech)),
        is_speech,
        spectra[wanted] @ _RANGES,
        frame(samples, FRAME_SIZE, FRAME_SIZE)[wanted][is_speech],
    )


class StreamingVad:
    """`scan` for samples that come in blocks. It answers `n_ahead` frames late."""

    def __init__(self, n_ahead: int = CONTEXT_FRAMES) -> None:
        self._n_ahead = n_ahead
        self._held = np.zeros(0, np.float32)
        self._n_done = 0

    def feed(self, samples: Floats, is_last: bool = False) -> Frames:
        n_before = min(self._n_done, CONTEXT_FRAMES)
        held = np.concatenate([self._held, samples]) if len(self._held) else samples
        n_after = 0 if is_last else min(self._n_ahead, len(held) // FRAME_SIZE - n_before)
        frames = scan(held, self._n_done, n_before, n_after)
        self._n_done += len(frames.numbers)
        n_spent = max(n_before + len(frames.numbers) - CONTEXT_FRAMES, 0)
        self._held = held[n_spent * FRAME_SIZE :].copy()
        return frames
