"""Labelled examples for the speech detector, mixed as mel power because that is cheap."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage

from app.arrays import Doubles, Flags, Floats, Integers
from app.audio.spectrum import FREQUENCIES_HZ, bins_between, power_spectra
from app.audio.speech import SAMPLE_RATE_HZ
from app.audio.vad import MEL_FILTERS, features_of
from app.lab import degrade
from app.lab.vad import sounds

_CENTRES_HZ = FREQUENCIES_HZ @ MEL_FILTERS / MEL_FILTERS.sum(axis=0)
_SPEECH_SPEEDS = (0.88, 1, 1, 1, 1, 1.12, 1.25)
_NOISE_SPEEDS = (0.6, 0.7, 0.8, 0.9, 1, 1, 1.1, 1.25, 1.45)
_SYNTHETIC_CLIPS = {
    sounds.music: 750,
    sounds.ensemble: 750,
    sounds.barks: 450,
    sounds.chirps: 200,
    sounds.tones: 300,
    sounds.buzz: 300,
    sounds.cries: 200,
    sounds.hiss: 300,
    sounds.knocks: 200,
}


@dataclass(frozen=True)
class Material:
    """Clips end to end as (n_frames, n_bands) mel power, each at a mean power of 1."""

    speech: Floats
    is_speech: Flags
    noise: Floats
    synthetic: Floats

    @cached_property
    def words(self) -> Integers:
        """(n, 2) first and last-plus-one frames of the runs of speech that last under 0.8 s."""
        runs = np.flatnonzero(np.diff(self.is_speech, prepend=False, append=False)).reshape(-1, 2)
        return runs[runs[:, 1] - runs[:, 0] < 40]


def gather(speech: Iterable[Floats], noises: Sequence[Floats], rng: Generator) -> Material:
    labelled = [pair for clip in speech if (pair := _labelled(clip, rng))]
    altered = [_at_speed(clip, speed) for speed in _NOISE_SPEEDS for clip in noises]
    draws = [draw for draw, n_clips in _SYNTHETIC_CLIPS.items() for _ in range(n_clips)]
    return Material(
        np.concatenate([power for power, _ in labelled]),
        np.concatenate([labels for _, labels in labelled]),
        np.concatenate([_mel_power(altered[i]) for i in rng.permutation(len(altered))]),
        np.concatenate([_mel_power(draws[i](rng)) for i in rng.permutation(len(draws))]),
    )


def label_clean_speech(samples: Floats) -> Flags | None:
    """Frames of speech by an energy gate; None if the clip is too noisy for that to be right."""
    spectra = power_spectra(samples)
    low, high = spectra @ bins_between(100, 3500), spectra @ bins_between(3500, 7600)
    if len(low) < 25:
        return None
    floor, peak = np.quantile(low, [0.05, 0.97])
    if peak <= 200 * floor:
        return None
    is_loud = (low > max(peak / 1000, 6 * floor)) | (
        high > max(peak / 1000, 10 * np.quantile(high, 0.05))
    )
    runs, _ = ndimage.label(is_loud | ndimage.binary_closing(is_loud, np.ones(9)))
    # A run without a vowel in it is a click or a breath.
    has_vowel = np.bincount(runs, low > peak / 50) >= 4
    has_vowel[0] = False
    return has_vowel[runs]


def draw_batch(
    material: Material, n_examples: int, n_frames: int, rng: Generator
) -> tuple[Floats, Flags]:
    """(n_examples, n_frames, n_bands) features and (n_examples, n_frames) labels."""

    def rows(pool: Floats) -> np.ndarray:
        return rng.integers(len(pool) - n_frames, size=(n_examples, 1)) + np.arange(n_frames)

    def chance(probability: float | np.ndarray) -> Flags:
        return rng.random((n_examples, 1, 1)) < probability

    def gain(low_db: float, high_db: float) -> Floats:
        return (10 ** (rng.uniform(low_db, high_db, (n_examples, 1, 1)) / 10)).astype(np.float32)

    def other_sound() -> Floats:
        real, synthetic = material.noise, material.synthetic
        sound = np.where(chance(0.5), real[rows(real)], synthetic[rows(synthetic)])
        sound = np.where(chance(0.15), sound[:, ::-1], sound)
        # Real noise is scarce, so each use of it is moved in pitch and coloured anew.
        bands = np.arange(len(_CENTRES_HZ)) + rng.integers(-4, 5)
        colour = 10 ** (_ripples_db(n_examples, 4, rng) / 10)
        coloured = sound.take(bands, axis=2, mode="clip") * colour.astype(np.float32)[:, None]
        total, coloured_total = (s.sum(axis=(1, 2), keepdims=True) for s in (sound, coloured))
        return coloured * (total / coloured_total)

    def stretch(probability: float) -> Flags:
        """All the frames, or by chance only those before or after some moment."""
        is_early = np.arange(n_frames)[:, None] < rng.integers(n_frames, size=(n_examples, 1, 1))
        return (is_early ^ chance(0.5)) | ~chance(probability)

    spoken, has_speech = rows(material.speech), chance(0.55)
    is_talking, is_sounding = has_speech & stretch(0.15), stretch(0.15)
    # Without lone words, every short sound amid silence would be a bark or a sneeze.
    for i in np.flatnonzero(chance(0.3)):
        start, end = material.words[rng.integers(len(material.words))]
        first = start - rng.integers(n_frames - (end - start))
        spoken[i] = (first + np.arange(n_frames)) % len(material.speech)
        is_word = (start <= spoken[i]) & (spoken[i] < end)
        is_talking[i, :, 0] &= is_word | (~material.is_speech[spoken[i]] & (rng.random() < 0.7))
    others = other_sound() + other_sound() * gain(-25, 0) * chance(0.45)
    others *= gain(-32, -3) * (chance(0.6) | ~has_speech)
    power = _through_room(material.speech[spoken] * is_talking + others, rng)
    power = power * _responses(n_examples, rng) * is_sounding
    return features_of(power), material.is_speech[spoken] & (is_talking & is_sounding)[..., 0]


def _labelled(clip: Floats, rng: Generator) -> tuple[Floats, Flags] | None:
    clip = _at_speed(clip, rng.choice(_SPEECH_SPEEDS))
    labels = label_clean_speech(clip)
    if labels is None or not labels.any():
        return None
    fate = rng.random()
    if fate < 0.08:
        clip = degrade.cellular(clip)
    elif fate < 0.2:
        clip = degrade.convolved(clip, degrade.room_response(rng))
    elif fate < 0.25:
        limit = np.abs(clip).max() * rng.uniform(0.05, 0.4)
        clip = np.clip(clip, -limit, limit)
    return _mel_power(clip, labels), labels


def _at_speed(clip: Floats, speed: float) -> Floats:
    return clip if speed == 1 else soxr.resample(clip, SAMPLE_RATE_HZ * speed, SAMPLE_RATE_HZ)


def _mel_power(clip: np.ndarray, counted: Flags | slice = slice(None)) -> Floats:
    power = power_spectra(clip.astype(np.float32)) @ MEL_FILTERS
    # The floor keeps decaying sounds from reaching denormal numbers, which are slow.
    return power / (power[counted].sum(axis=1).mean() + np.float32(1e-20)) + np.float32(1e-15)


def _through_room(power: Floats, rng: Generator) -> Floats:
    """Give a quarter of the examples an echo that dies away exponentially."""
    n_echoing, n_frames = len(power) // 4, power.shape[1]
    lags = np.subtract.outer(np.arange(n_frames), np.arange(n_frames))
    kept = rng.uniform(0.3, 0.75)
    tail = np.where((lags > 0) & (lags < 30), kept ** np.abs(lags) * (1 - kept), 0)
    power[:n_echoing] += (tail * rng.uniform(0.05, 1)).astype(np.float32) @ power[:n_echoing]
    return power


def _responses(n_examples: int, rng: Generator) -> Floats:
    """(n_examples, 1, n_bands) power gains of random microphones, some on a telephone line."""
    shape = (n_examples, 1)
    gains_db = _ripples_db(n_examples, 2.5, rng)
    line = rng.random(shape)
    low_hz = np.where(line < 0.25, rng.uniform(200, 380, shape), 0)
    high_hz = np.where(line < 0.35, rng.uniform(3200, 4000, shape), rng.uniform(5e3, 2e4, shape))
    gains_db -= np.clip((low_hz - _CENTRES_HZ) * rng.uniform(0.1, 0.7, shape), 0, 70)
    gains_db -= np.clip((_CENTRES_HZ - high_hz) * rng.uniform(0.05, 0.4, shape), 0, 70)
    return (10 ** (gains_db / 10)).astype(np.float32)[:, None]


def _ripples_db(n_examples: int, depth_db: float, rng: Generator) -> Doubles:
    """(n_examples, n_bands) smooth random curves."""
    ripples = np.cos(np.outer(np.arange(1, 6), np.linspace(0, np.pi, len(_CENTRES_HZ))))
    return rng.normal(0, depth_db, (n_examples, len(ripples))) @ ripples
