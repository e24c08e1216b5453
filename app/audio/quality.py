"""How good a recording is for recognising a voice, and what would make it better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.audio.frames import Frames
from app.audio.spectrum import quantile
from app.audio.speech import Band, shared_band

SHORT_SPEECH_S = 3.0
NOISY_SNR_DB = 15.0
AUDIBLE_CLIPPING = 0.005
MAX_SNR_DB = 60.0


@dataclass(frozen=True)
class Quality:
    speech_seconds: float
    snr_db: float
    clipping: float  # fraction of the speech's samples
    band: Band

    @classmethod
    def of_all(cls, parts: Sequence[Quality]) -> Quality:
        seconds = [part.speech_seconds for part in parts]
        snr_db, clipping = np.average([(p.snr_db, p.clipping) for p in parts], 0, seconds).tolist()
        band = shared_band(part.band for part in parts)
        return cls(round(sum(seconds), 3), round(snr_db, 1), round(clipping, 4), band)

    @property
    def advice(self) -> list[str]:
        """What the speaker or the caller could do better; empty when all is well."""
        advice = []
        if self.speech_seconds < SHORT_SPEECH_S:
            advice.append(
                f"Only {self.speech_seconds:.1f} s of speech was heard. "
                "A full sentence or two gives a surer answer."
            )
        if self.snr_db < NOISY_SNR_DB:
            advice.append(
                "There is a lot of background noise. "
                "Move closer to the microphone, or somewhere quieter."
            )
        if self.clipping > AUDIBLE_CLIPPING:
            advice.append(
                "The recording is so loud that it distorts. "
                "Turn the microphone down, or move back from it."
            )
        if self.band == Band.NARROW:
            advice.append(
                "This is telephone-quality audio, which makes voices harder to tell apart. "
                "Where you can, record at 16 kHz or more, and not through a Bluetooth headset."
            )
        return advice


def snr_db(frames: Frames, surroundings: Floats | None = None) -> float:
    """Mean power of the speech over that of the quietest tenth of the frames, from 0 to 60 dB.

    A short stretch may hold no pause: give the voice power of the frames around it too.
    """
    if not frames.n_speech:
        return 0.0
    speech = float(frames.power("voice")[frames.is_speech].mean())
    # Digital silence is padding, not a quiet room.
    power = frames.power("voice") if surroundings is None else surroundings
    noise = quantile(np.append(power[power > speech * 1e-8], np.float32(speech)), 0.1)
    if speech <= 2 * noise:
        return 0.0
    return min(10 * math.log10(speech / max(noise, speech * 1e-8) - 1), MAX_SNR_DB)


def clipping(samples: Floats) -> float:
    """The fraction of samples at full scale, or at the peak if it was turned down afterwards."""
    top, bottom = min(float(samples.max()), 1), max(float(samples.min()), -1)
    margin = 0.005 * (top - bottom)
    n_clipped = np.count_nonzero((samples > top - margin) | (samples < bottom + margin))
    return float(n_clipped / len(samples))
