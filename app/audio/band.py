"""Telling telephone audio from wideband, and making wideband speech comparable with it."""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from app.arrays import Floats
from app.audio.frames import Frames
from app.audio.spectrum import quantile
from app.audio.speech import SAMPLE_RATE_HZ, Band, Speech, at_standard_level, shared_band

TELEPHONE_BAND_HZ = (300, 3400)
_TAPS = signal.firwin(
    257, TELEPHONE_BAND_HZ, window=("kaiser", 7), pass_zero=False, scale=False, fs=SAMPLE_RATE_HZ
).astype(np.float32)
# Ratios of power; to that of the voice, unless named otherwise.
_MIN_TREBLE = 10 ** (-62 / 10)
_MIN_TREBLE_TO_MIDDLE = 10 ** (-36 / 10)
_MIN_BASS = 10 ** (-25 / 10)
_MIN_TREBLE_WITHOUT_BASS = 10 ** (-30 / 10)
_MIRROR_SPREAD = 10 ** (2 / 10)


def as_band(speech: Speech, band: Band) -> Speech:
    """Wide speech as a telephone would carry it. Narrow speech cannot be made wide."""
    if band == speech.band:
        return speech
    if band == Band.WIDE:
        raise ValueError("narrow speech cannot be made wide")
    if band not in speech.derived:
        speech.derived[band] = Speech(at_standard_level(telephone_filter(speech.samples)), band)
    return speech.derived[band]


def joined(speeches: Sequence[Speech]) -> Speech:
    """End to end, in the band that they share."""
    band = shared_band(speech.band for speech in speeches)
    return Speech(np.concatenate([as_band(speech, band).samples for speech in speeches]), band)


def band_of(frames: Frames) -> Band:
    """Wide when treble comes and goes with the speech and is not an artefact of a narrow signal."""
    chosen = frames.is_speech if frames.n_speech else frames.power("voice") > 0
    if not chosen.any():
        return Band.WIDE
    voice = frames.power("voice")[chosen].sum()
    bass, middle, treble = (
        _unsteady_power(frames.power(name)[chosen]) for name in ("bass", "middle", "treble")
    )
    # A muffled microphone loses the middle too; a line ends at a cliff.
    has_treble = treble > max(middle * _MIN_TREBLE_TO_MIDDLE, voice * _MIN_TREBLE)
    # A telephone also cuts the bass. Without it, weak treble is distortion added afterwards.
    is_distorted_line = bass < voice * _MIN_BASS and treble < voice * _MIN_TREBLE_WITHOUT_BASS
    is_mirrored = _is_mirrored(frames.power("original")[chosen], frames.power("image")[chosen])
    return Band.WIDE if has_treble and not (is_distorted_line or is_mirrored) else Band.NARROW


def _unsteady_power(power: Floats) -> float:
    """Steady power is hum, line noise or dither, and says nothing about the voice."""
    return float(np.maximum(power - 3 * quantile(power, 0.2), 0).sum())


def _is_mirrored(original: Floats, image: Floats) -> bool:
    """Upsampling by repeating or interpolating samples copies the spectrum above 4 kHz."""
    is_strong = original >= quantile(original, 0.5)
    ratios = image[is_strong] / (original[is_strong] + np.float32(1e-20))
    return quantile(ratios, 0.75) < _MIRROR_SPREAD * quantile(ratios, 0.25)


def telephone_filter(samples: Floats) -> Floats:
    """Keep 300 to 3,400 Hz, without delay."""
    return signal.oaconvolve(samples, _TAPS, "same")
