"""Judges how speech was recorded, whoever speaks. `app.lab.assessor` fits the weights.

Noise, echo, a microphone or a codec moves every voice in one direction, so that strangers who
share it sound alike. A small network estimates from one recording how far it has been moved.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.audio.spectrum import FRAME_SIZE, power_spectra
from app.audio.speech import SAMPLE_RATE_HZ, Band, Speech
from app.features.acoustics import acoustic_summary

WEIGHTS_PATH = Path(__file__).with_name("assessor.npz")
N_LAYERS = 3
#: The network estimates how far the voiceprints of so many unlike models are moved.
N_SHIFTS = 3
_WINDOW_SAMPLES = 6 * SAMPLE_RATE_HZ
_LEAST_SAMPLES = 6 * FRAME_SIZE

Weights = Mapping[str, Floats]


class Fault(IntEnum):
    """What makes speech unlike any that a voice gives aloud."""

    SLOW, FAST, GARBLED, WHISPER = range(4)


@dataclass(frozen=True)
class Assessment:
    #: For each of the `N_SHIFTS` models: about 0.1 if ordinary, and up to 1 in a hard condition.
    degradation: Floats
    #: For each `Fault`, its log odds against natural speech.
    fault_odds: Floats


def assess(speech: Speech) -> Assessment:
    """With the shipped weights, and only once for each `Speech`."""
    if "assessment" not in speech.derived:
        speech.derived["assessment"] = assessment_of(speech, shipped_weights())
    return speech.derived["assessment"]


def assessment_of(speech: Speech, weights: Weights) -> Assessment:
    """The mean over windows of up to 6 s."""
    band, n_windows = speech.band, max(math.ceil(len(speech.samples) / _WINDOW_SAMPLES), 1)
    windows = np.array_split(speech.samples, n_windows)
    values = summaries = np.array([summary_of(Speech(window, band)) for window in windows])
    for layer in range(N_LAYERS):
        values = np.maximum(values, 0) if layer else values
        values = values @ weights[f"weights_{layer}"] + weights[f"bias_{layer}"]
    shifts, odds, natural = np.split(values.mean(axis=0), [N_SHIFTS, N_SHIFTS + len(Fault)])
    # The network underrates kinds of condition that it never met, but those sound unusual.
    unusualness = log_distances(summaries, band, weights)
    unusualness -= np.polyval(weights[f"usual_{band}"], log_lengths(summaries))
    return Assessment((shifts.clip(0) + unusualness.mean().clip(0)) / 2, odds - natural)


def summary_of(speech: Speech) -> Floats:
    """The network's input: the acoustic summary, the log of the length, and the band."""
    samples = np.resize(speech.samples, max(len(speech.samples), _LEAST_SAMPLES))
    extras = np.log(len(samples)), speech.band is Band.NARROW
    return np.append(
        acoustic_summary(samples, power_spectra(samples)), np.array(extras, np.float32)
    )


def log_lengths(summaries: Floats) -> Floats:
    return summaries[:, -2]


def log_distances(summaries: Floats, band: Band, weights: Weights) -> Floats:
    """Mahalanobis distances from ordinary recordings, as natural logarithms."""
    whitened = (summaries - weights[f"centre_{band}"]) @ weights[f"axes_{band}"]
    return np.log(np.linalg.norm(whitened, axis=1))


@cache
def shipped_weights() -> Weights:
    with np.load(WEIGHTS_PATH) as file:
        return dict(file)
