"""Recognising audio that was heard before, even trimmed, rescaled or re-encoded.

A fingerprint holds 32 bits for each 16 ms: whether the slope of the spectrum rose or fell at 32
places between 320 and 1,750 Hz (the idea of Haitsma and Kalker). The bits follow the pitch
harmonics of one utterance, which nobody repeats exactly. A word of zeros marks a pause.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.arrays import Doubles, Flags, Floats, Integers
from app.audio.recording import Recording
from app.audio.spectrum import windowed_power
from app.audio.speech import SAMPLE_RATE_HZ
from app.features.framing import frame

Words = NDArray[np.uint32]

# Stored fingerprints stop matching if any of these change.
_RATE_HZ = 4_000
_HOP = 64
_FFT_SIZE = 384
_LAG = 4
_MAX_PAUSE_S = 2.0
_WINDOW = np.hanning(_FFT_SIZE).astype(np.float32)
_EDGES = np.rint(np.geomspace(320, 1750, 34) * _FFT_SIZE / _RATE_HZ)

_N_SHIFTS = 4
# Unrelated words differ in 16 bits, copies in about 3 to 9. Each word of a stretch adds its
# margin under _NEUTRAL_ERRORS to the evidence.
_NEUTRAL_ERRORS = 12
_MIN_EVIDENCE = 220
_DUPLICATE_SHARE = 0.6

_WORD_S = _HOP / _RATE_HZ
_OPENING_S = 40
# Speech that may come before an announcement, such as a greeting, and that must come after it.
_MAX_LEAD_S, _MIN_SEQUEL_S = 3.0, 1.5


class Stretch(NamedTuple):
    """Words `start` to `end` of a fingerprint, which match an earlier one's `shift` words later."""

    start: int
    end: int
    shift: int
    #: Of the fingerprint's speech.
    share: float


def audio_fingerprint(recording: Recording) -> bytes:
    """250 bytes per second. It derives from a voice, so store and erase it like a voiceprint."""
    changes, is_sounding = slope_changes(recording, _BANDS)
    return (as_words(changes > 0)[0] * is_sounding).tobytes()


def band_weights(scales: Doubles) -> csr_array:
    """(33 n_scales, n_bins): each bin's share in each band, the bands moved by each scale."""
    edges = np.outer(scales, _EDGES - 0.5)[..., None]
    bins = np.arange(_FFT_SIZE // 2 + 1)
    overlaps = np.minimum(bins + 0.5, edges[:, 1:]) - np.maximum(bins - 0.5, edges[:, :-1])
    return csr_array(overlaps.clip(0).reshape(-1, len(bins)), dtype=np.float32)


_BANDS = band_weights(np.ones(1))


def slope_changes(recording: Recording, bands: csr_array) -> tuple[Floats, Flags]:
    """The values behind the bits, (n_scales, 32, n_words), and which words are not pauses."""
    samples = np.pad(_timeline(recording), _FFT_SIZE // 2)
    spectra = windowed_power(frame(samples, _FFT_SIZE, _HOP), _WINDOW)
    levels = np.log(bands @ spectra.T + np.float32(1e-12)).reshape(-1, 33, len(spectra))
    slopes = np.diff(levels, axis=1)
    is_sounding = samples[_FFT_SIZE // 2 :: _HOP][: len(spectra)] != 0
    return slopes[..., _LAG:] - slopes[..., :-_LAG], is_sounding[_LAG:] & is_sounding[:-_LAG]


def as_words(bits: Flags) -> Words:
    """(n_scales, 32, n_words) to (n_scales, n_words)."""
    packed = np.packbits(bits.swapaxes(1, 2).ravel())
    return packed.view("<u4").reshape(len(bits), -1)


def is_reused(fingerprint: bytes, earlier: Sequence[bytes]) -> bool:
    """Whether any stretch of this audio, from about a second up, is in an earlier fingerprint."""
    return fingerprint in earlier or any(_matches(fingerprint, earlier))


def is_duplicate(fingerprint: bytes, earlier: Sequence[bytes]) -> bool:
    """Whether most of this audio is in the earlier fingerprints, so that it would add little."""
    return fingerprint in earlier or any(
        m.share >= _DUPLICATE_SHARE for m in _matches(fingerprint, earlier)
    )


def opening_of(fingerprint: bytes) -> bytes:
    return fingerprint[: 4 * round(_OPENING_S / _WORD_S)]


def shared_start(fingerprint: bytes, other: bytes) -> tuple[float, float] | None:
    """The seconds of speech in each up to which two recordings are the same, and then differ."""
    own_s, other_s = _speech_seconds(fingerprint), _speech_seconds(other)
    ends_s = 0.0, 0.0
    # An announcement may come in parts, with pauses that vary.
    for start, end, shift, *_ in sorted(_matches(fingerprint, [other])):
        lead_s = max(own_s[start] - ends_s[0], other_s[start + shift] - ends_s[1])
        if lead_s <= _MAX_LEAD_S and own_s[end] > ends_s[0]:
            ends_s = float(own_s[end]), float(other_s[end + shift])
    goes_on = min(own_s[-1] - ends_s[0], other_s[-1] - ends_s[1]) >= _MIN_SEQUEL_S
    return ends_s if ends_s[0] and goes_on else None


def after(fingerprint: bytes, speech_s: float) -> bytes:
    """The fingerprint without its first `speech_s` of speech."""
    return fingerprint[4 * int(np.searchsorted(_speech_seconds(fingerprint), speech_s)) :]


def _speech_seconds(fingerprint: bytes) -> Doubles:
    """The speech before each word, and in all. Each run of words is `_LAG` short of its speech."""
    is_sounding = np.frombuffer(fingerprint, "<u4") != 0
    begins = is_sounding & ~np.append(False, is_sounding)[:-1]
    return np.append(0, np.cumsum(is_sounding + _LAG * begins)) * _WORD_S


def _timeline(recording: Recording) -> Floats:
    """The speech with its pauses put back, since a copy's pauses are cut at other places."""
    samples = soxr.resample(recording.speech.samples, SAMPLE_RATE_HZ, _RATE_HZ, "LQ")
    pieces, position, previous_end_s = [], 0, recording.start_seconds
    for start_s, end_s in recording.segments:
        n_pause = round(min(max(start_s - previous_end_s, 0), _MAX_PAUSE_S) * _RATE_HZ)
        n_speech = round((end_s - start_s) * _RATE_HZ)
        pieces += [np.zeros(n_pause, np.float32), samples[position : position + n_speech]]
        position, previous_end_s = position + n_speech, end_s
    return np.concatenate(pieces)


def _matches(fingerprint: bytes, earlier: Sequence[bytes]) -> Iterator[Stretch]:
    """The best stretch of each likely alignment, if its evidence suffices."""
    new, old = np.frombuffer(fingerprint, "<u4"), np.frombuffer(b"".join(earlier), "<u4")
    for shift in _likely_shifts(new, old):
        ours, theirs = new[max(-shift, 0) :], old[max(shift, 0) :]
        ours, theirs = ours[: len(theirs)], theirs[: len(ours)]
        compared = np.flatnonzero((ours != 0) & (theirs != 0))
        errors = np.bitwise_count(ours ^ theirs)[compared]
        totals = np.append(0, np.cumsum(_NEUTRAL_ERRORS - errors.astype(np.int64)))
        end = int((totals - np.minimum.accumulate(totals)).argmax())
        start = int(totals[: end + 1].argmin())
        if totals[end] - totals[start] >= _MIN_EVIDENCE:
            first, last = (compared[[start, end - 1]] + max(-shift, 0)).tolist()
            yield Stretch(first, last + 1, int(shift), (end - start) / int(np.count_nonzero(new)))


def _likely_shifts(new: Words, old: Words) -> Integers:
    """The shifts at which most half-words agree exactly, found in one pass over `old`."""
    votes = []
    for half in (0, 1):
        places = np.zeros(1 << 16, np.int32)
        places[new.view("<u2")[half::2]] = np.arange(1, len(new) + 1)
        places[0] = 0
        found = places.take(old.view("<u2")[half::2])
        hits = np.flatnonzero(found != 0)
        votes.append(hits - found[hits] + 1)
    shifts, counts = np.unique(np.concatenate(votes), return_counts=True)
    return shifts[np.argsort(-counts, kind="stable")[:_N_SHIFTS]]
