"""Both papers' nonlinear analysis of one recording. Nothing here takes part in a decision."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ConfigDict, Field

from app.audio.decoding import AudioSource
from app.audio.recording import Recording, extract_speech
from app.audio.speech import SAMPLE_RATE_HZ, Speech
from app.features import fractal, phase_space
from app.features.framing import frame
from app.features.hurst import LogScaleDiagram
from app.features.mel import log_mel, mel_cepstra
from app.models.classical import at_own_rate
from app.pacing import give_way
from app.service.results import Quality, Result

# These bound the time taken and the size of the answer.
MAX_SPEECH_S = 60.0
MAX_CURVE_POINTS = 1500
EXCERPT_SAMPLES = 1600
TRAJECTORY_POINTS = 640
MAX_DIMENSION = 8

N_MEL_BANDS = 24
N_CEPSTRA = 15
N_SCALES = 6
PAPER_SCALES = (3, 5)
SHORT_SPEECH_SCALES = (1, 3)


class Part(Result):
    model_config = ConfigDict(allow_inf_nan=False)


class Segment(Part):
    start_seconds: float
    end_seconds: float


class FractalDimension(Part):
    """By the critical exponent method, on 30 ms windows of speech. Speech strays outside 1 to 2."""

    mean: float
    step_seconds: float = Field(description="Between points; a longer gap is a pause.")
    time_seconds: list[float] = Field(description="The middle of each window in the recording.")
    dimension: list[float]
    amplitude: list[float] = Field(description="Each window's peak; the loudest is 1.")


class HurstRow(Part):
    """One mel cepstral coefficient over time. Its fitted line is `slope * scale + intercept`."""

    coefficient: int
    exponent: float = Field(description="H = (slope - 1) / 2, as for fractional Brownian motion.")
    slope: float
    intercept: float
    log2_energies: list[float] = Field(description="The log-scale diagram, one value per scale.")


class Hurst(Part):
    """By the wavelet estimator of Veitch and Abry. `rows` is empty under about 0.8 s of speech."""

    scales: list[int] = Field(description="Those that the speech is long enough for, up to 6.")
    standard_errors: list[float] = Field(description="Of `log2_energies`, at each scale.")
    fitted_scales: list[int] = Field(description="3 to 5, or 1 to 3 on under 3.5 s of speech.")
    rows: list[HurstRow]


class PhaseSpace(Part):
    """Takens' reconstruction of the loudest 100 ms."""

    start_seconds: float
    delay_samples: int = Field(description="At 16 kHz, where the autocorrelation falls to half.")
    delay_ms: float
    embedding_dimension: int = Field(
        description="The first whose share of false neighbours is within 0.01 of the lowest."
    )
    false_neighbours: list[float] = Field(description="Their share in 1, 2, 3... dimensions.")
    trajectory: list[list[float]] = Field(
        description="The first 40 ms as [x(t), x(t + delay), x(t + 2 delay)], within -1 to 1."
    )


class Analysis(Part):
    """Covers the first minute of speech. Times count from the start of the recording."""

    quality: Quality
    segments: list[Segment]
    fractal_dimension: FractalDimension
    hurst: Hurst
    phase_space: PhaseSpace


def analyse(source: AudioSource, *, max_duration_s: float) -> Analysis:
    """Analyse the first minute of speech in a recording."""
    recording = extract_speech(source, max_speech_s=MAX_SPEECH_S, max_duration_s=max_duration_s)
    fractal_dimension = _fractal_dimension(recording)
    give_way()
    return Analysis(
        quality=Quality.model_validate(recording.quality),
        segments=[Segment(start_seconds=a, end_seconds=b) for a, b in recording.segments],
        fractal_dimension=fractal_dimension,
        hurst=_hurst(recording.speech),
        phase_space=_phase_space(recording),
    )


def _fractal_dimension(recording: Recording) -> FractalDimension:
    samples = recording.speech.samples
    length, hop = (ms * SAMPLE_RATE_HZ // 1000 for ms in (fractal.FRAME_MS, fractal.HOP_MS))
    in_band, options = at_own_rate(recording.speech)
    dimensions = fractal.fractal_dimension_over_time(in_band, options.sample_rate_hz)
    peaks = frame(np.abs(samples), length, hop).max(axis=1)
    stride = -(-len(dimensions) // MAX_CURVE_POINTS)
    shown = np.arange(0, min(len(dimensions), len(peaks)), stride)
    return FractalDimension(
        mean=round(float(dimensions.mean()), 3),
        step_seconds=stride * fractal.HOP_MS / 1000,
        time_seconds=_rounded(_time_in(recording, shown * hop + length // 2)),
        dimension=_rounded(dimensions[shown]),
        amplitude=_rounded(peaks[shown] / peaks.max()),
    )


def _hurst(speech: Speech) -> Hurst:
    energies = log_mel(*at_own_rate(speech, n_bands=N_MEL_BANDS))
    diagram = LogScaleDiagram.of(mel_cepstra(energies, N_CEPSTRA + 1)[:, 1:], N_SCALES)
    scales = [int(scale) for scale in diagram.scales]
    if SHORT_SPEECH_SCALES[1] not in scales:
        return Hurst(scales=[], standard_errors=[], fitted_scales=[], rows=[])
    first, last = PAPER_SCALES if PAPER_SCALES[1] in scales else SHORT_SPEECH_SCALES
    slopes, intercepts = diagram.line(first, last)
    fits = _rounded(np.column_stack([diagram.hurst(first, last), slopes, intercepts]))
    return Hurst(
        scales=scales,
        standard_errors=_rounded(np.sqrt(diagram.variances)),
        fitted_scales=[scale for scale in scales if first <= scale <= last],
        rows=[
            HurstRow(
                coefficient=row + 1,
                exponent=exponent,
                slope=slope,
                intercept=intercept,
                log2_energies=_rounded(diagram.log2_energies[:, row]),
            )
            for row, (exponent, slope, intercept) in enumerate(fits)
        ],
    )


def _phase_space(recording: Recording) -> PhaseSpace:
    hop = EXCERPT_SAMPLES // 10
    windows = frame(recording.speech.samples, EXCERPT_SAMPLES, hop)
    loudest = int(np.einsum("ij,ij->i", windows, windows).argmax())
    excerpt = windows[loudest].astype(np.float64) / np.abs(windows[loudest]).max()
    longest_delay = EXCERPT_SAMPLES // (2 * MAX_DIMENSION)
    delay = min(phase_space.autocorrelation_delay(excerpt), longest_delay)
    shares = phase_space.false_neighbour_shares(excerpt, delay, MAX_DIMENSION)
    return PhaseSpace(
        start_seconds=_rounded(_time_in(recording, loudest * hop)),
        delay_samples=delay,
        delay_ms=1000 * delay / SAMPLE_RATE_HZ,
        embedding_dimension=phase_space.embedding_dimension(shares),
        false_neighbours=_rounded(shares),
        trajectory=_rounded(phase_space.delay_vectors(excerpt, 3, delay)[:TRAJECTORY_POINTS]),
    )


def _time_in(recording: Recording, positions: ArrayLike) -> np.ndarray:
    """From positions among the speech's samples, whose pauses are cut out, to seconds."""
    starts_s, ends_s = np.transpose(recording.segments)
    spoken_s = np.round(np.cumsum(ends_s - starts_s), 6)
    speech_s = np.asarray(positions) / SAMPLE_RATE_HZ
    segment = np.searchsorted(spoken_s, speech_s, side="right")
    return speech_s + (ends_s - spoken_s)[segment]


def _rounded(values: ArrayLike) -> Any:
    return np.round(np.asarray(values, np.float64), 3).tolist()
