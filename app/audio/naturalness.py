"""Refuses speech that no voice gives aloud. Any two people sound alike in it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import soxr

from app.arrays import Floats
from app.audio.assessment import Fault, assess
from app.audio.containers import has_header
from app.audio.decoding import AudioSource, read_windows
from app.audio.frames import scan
from app.audio.pcm import Encoding
from app.audio.recording import MIN_SPEECH_FRAMES, recording_of, speech_in
from app.audio.spectrum import FRAME_S, quantile
from app.audio.speech import SAMPLE_RATE_HZ, Speech
from app.errors import UnnaturalAudio

_DIAGNOSED_S = 12
# The log odds that refuse 0.3 s of speech or less, and 3 s or more: a word gives less to go on.
# Natural speech is near -9, since faults were rare in training.
_AT_SECONDS = (0.3, 3.0)
_REFUSING_ODDS = {
    Fault.SLOW: (3, -1.5),
    Fault.FAST: (3, -0.5),
    Fault.GARBLED: (1, -1.5),
    # A breathy voice in an echoing room comes close to a whisper.
    Fault.WHISPER: (5.5, 1),
}
# Audio that was read too fast has lost its treble for good, and never sounds quite natural again.
_CORRECTED_ODDS = 2.0
_CLEARLY_NATURAL_ODDS = -4.0
_STEADY_RATIO = 3.0
# Between 8, 16 and 48 kHz, and between one channel and two.
_CORRECTING_SPEEDS = (2, 3, 6, 1 / 2, 1 / 3, 1 / 6)
_LEAST_CORRECTED_S, _LEAST_CORRECTED_SHARE = 1.0, 0.4

_EXPLANATIONS = {
    Fault.SLOW: "The speech is far slower and deeper than any voice. Its sample rate is probably "
    "higher than stated, or it has two channels that were read as one. Check `sample_rate`, or the "
    "file's header.",
    Fault.FAST: "The speech is far faster and higher than any voice. Its sample rate is probably "
    "lower than stated, or it has one channel that was read as two. Check `sample_rate`, or the "
    "file's header.",
    Fault.GARBLED: "The speech is garbled, as when A-law is read as mu-law or the other way round. "
    "Check `encoding`, or the file's header.",
    Fault.WHISPER: "This sounds like a whisper, which holds too little of a voice to tell it from "
    "others. Speak aloud.",
}


class FaultEvidence:
    """The log odds of each fault, averaged over all the speech that is added."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._totals = np.zeros(len(Fault))

    def add(self, speech: Speech) -> None:
        self._seconds += speech.seconds
        self._totals += assess(speech).fault_odds * speech.seconds

    @property
    def fault(self) -> Fault | None:
        needed = np.array([np.interp(self._seconds, _AT_SECONDS, _REFUSING_ODDS[f]) for f in Fault])
        excess = self._totals - needed * self._seconds
        return Fault(int(excess.argmax())) if excess.max() > 0 else None

    def require_natural(self) -> None:
        if (fault := self.fault) is not None:
            raise UnnaturalAudio(_EXPLANATIONS[fault])


def evidence_of(speeches: Sequence[Speech]) -> FaultEvidence:
    evidence = FaultEvidence()
    for speech in speeches:
        evidence.add(speech)
    return evidence


def refuse_if_misread(source: AudioSource) -> None:
    """Name the mistake, if audio with too little speech has plenty once it is read otherwise."""
    samples = _opening(source)
    if not samples.any():
        return
    frames = scan(samples)
    has_speech = frames.n_speech >= MIN_SPEECH_FRAMES
    if has_speech and assess(speech_in(samples)).fault_odds.max() < _CLEARLY_NATURAL_ODDS:
        return
    if source.encoding and not has_header(source.file):
        for encoding in Encoding:
            other = replace(source, encoding=encoding, start_seconds=None)
            if encoding != source.encoding and _is_natural_speech(_opening(other)):
                raise UnnaturalAudio(
                    f"This is not speech in the `encoding` {source.encoding}, but it is in "
                    f"{encoding}. Check `encoding`."
                )
    for speed in _CORRECTING_SPEEDS:
        if _is_natural_speech(soxr.resample(samples, SAMPLE_RATE_HZ * speed, SAMPLE_RATE_HZ)):
            raise UnnaturalAudio(_EXPLANATIONS[Fault.SLOW if speed > 1 else Fault.FAST])
    # Garbled speech is much like hiss, but it comes and goes.
    power = frames.power("voice")
    is_steady = not len(power) or quantile(power, 0.95) < _STEADY_RATIO * quantile(power, 0.05)
    if not is_steady and evidence_of([speech_in(samples)]).fault is Fault.GARBLED:
        raise UnnaturalAudio(_EXPLANATIONS[Fault.GARBLED])


def _opening(source: AudioSource) -> Floats:
    """The chosen channel, or else the loudest."""
    source.file.seek(0)
    channels = next(read_windows(source, _DIAGNOSED_S, math.inf), np.zeros((1, 0), np.float32))
    loudest = int(np.abs(channels).sum(axis=1).argmax())
    return channels[loudest if source.channel is None else min(source.channel, len(channels) - 1)]


def _is_natural_speech(samples: Floats) -> bool:
    frames = scan(samples[: _DIAGNOSED_S * SAMPLE_RATE_HZ])
    least_frames = max(_LEAST_CORRECTED_S / FRAME_S, _LEAST_CORRECTED_SHARE * len(frames.numbers))
    if frames.n_speech < least_frames:
        return False
    return bool(assess(recording_of(frames, 0.0).speech).fault_odds.max() < _CORRECTED_ODDS)
