"""Synthetic sounds that are not speech, for the speech detector to learn from.

Each function draws one clip of `N_SAMPLES` at 16 kHz, at no particular level.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft

from app.arrays import Doubles
from app.audio.speech import SAMPLE_RATE_HZ

N_SAMPLES = 4 * SAMPLE_RATE_HZ
_TIMES_S = np.arange(N_SAMPLES) / SAMPLE_RATE_HZ
_FREQUENCIES_HZ = fft.rfftfreq(N_SAMPLES, 1 / SAMPLE_RATE_HZ)
_TABLE_SIZE = 2048
_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])


def music(rng: Generator) -> Doubles:
    """One to four instruments, with or without drums, in one key and tempo."""
    beat_s, key_hz = rng.uniform(0.09, 0.35), _log_uniform(rng, 45, 90)
    parts = [_instrument(rng, beat_s, key_hz) for _ in range(rng.integers(1, 5))]
    parts += [_drum(rng, beat_s) for _ in range(rng.choice([0, 0, 1, 2, 3]))]
    return np.sum([part / (part.std() + 1e-9) * _log_uniform(rng, 0.2, 1) for part in parts], 0)


def tones(rng: Generator) -> Doubles:
    """Steady tones, beeps, dialled digits or a sweep."""
    note, age_s, length_s = _notes(rng, _log_uniform(rng, 0.08, 3), [1, 1, 2])
    kind = rng.integers(4)
    if kind == 0:
        keypad_hz = ([697, 770, 852, 941], [1209, 1336, 1477, 1633])
        pitches_hz = [rng.choice(row, note[-1] + 1)[note] for row in keypad_hz]
    elif kind == 1:
        ends_hz = _log_uniform(rng, 80, 5000), _log_uniform(rng, 80, 5000)
        pitches_hz = [ends_hz[0] * (ends_hz[1] / ends_hz[0]) ** (age_s / length_s)]
    else:
        pitches_hz = [np.full(N_SAMPLES, _log_uniform(rng, 80, 4000)) for _ in range(kind - 1)]
    wave = np.sum([np.sin(2 * np.pi * np.cumsum(hz) / SAMPLE_RATE_HZ) for hz in pitches_hz], 0)
    return wave * (age_s < length_s * rng.choice([0.4, 0.6, 0.8, 1, 1]))


def buzz(rng: Generator) -> Doubles:
    """Mains hum, a buzzer or an engine: many harmonics of a low pitch that may drift."""
    pitch_hz = _log_uniform(rng, 30, 400)
    drift = _wander(rng, rng.uniform(0.5, 4)) * rng.choice([0, 0, 0.02, 0.1, 0.3])
    wave = _play(_timbre(rng, pitch_hz * 1.3), pitch_hz * 2**drift)
    tremolo = np.sin(2 * np.pi * rng.uniform(1, 12) * _TIMES_S) * rng.choice([0, 0, 0.5, 1])
    return _coloured(rng, wave) * (1 + tremolo)


def cries(rng: Generator) -> Doubles:
    """Sirens, whistles and animal calls: gliding pitches above those of talk."""
    pitch_hz = _log_uniform(rng, 420, 2000)
    _, age_s, length_s = _notes(rng, _log_uniform(rng, 0.15, 1), [1, 2, 3])
    arch = np.sin(np.pi * np.minimum(age_s / length_s * rng.uniform(1, 1.8), 1))
    glide = arch * rng.uniform(0, 0.4) + _wander(rng, rng.uniform(2, 15)) * rng.uniform(0, 0.15)
    wave = _play(_timbre(rng, pitch_hz * 1.3), pitch_hz * 2**glide)
    return _coloured(rng, wave) * arch ** rng.uniform(0.2, 1)


def barks(rng: Generator) -> Doubles:
    """Barks, coughs and sneezes: short, rough, resonant bursts that start at once and echo."""
    note, age_s, _ = _notes(rng, _log_uniform(rng, 0.2, 0.6), [1, 1, 1, 2, 4])
    phase = np.minimum(age_s / (rng.uniform(0.08, 0.3) * rng.uniform(0.8, 1.2, 99)[note]), 1)
    pitch_hz = _log_uniform(rng, 220, 900)
    glide = np.sin(np.pi * phase) * rng.uniform(0.1, 0.8) + _wander(rng, 200) * rng.uniform(0, 0.2)
    voiced = _play(_timbre(rng, pitch_hz * 2), pitch_hz * 2**glide)
    wave = voiced / voiced.std() + rng.standard_normal(N_SAMPLES) * _log_uniform(rng, 0.1, 3)
    resonance = _log_uniform(rng, 400, 2500)
    gains = 1 / (1 + (np.log((_FREQUENCIES_HZ + 1) / resonance) * rng.uniform(1, 4)) ** 2)
    burst = fft.irfft(fft.rfft(wave) * gains) * np.sin(np.pi * phase ** rng.uniform(0.3, 0.8))
    return _in_ambience(rng, _echoing(rng, _coloured(rng, burst)))


def chirps(rng: Generator) -> Doubles:
    """Birds: quick, high glides."""
    note, age_s, length_s = _notes(rng, _log_uniform(rng, 0.05, 0.3), [1, 1, 2, 3])
    phase = np.minimum(age_s / length_s * rng.uniform(1, 2.5), 1)
    glide = phase * rng.normal(rng.normal(0, 0.4), 0.2, 99)[note] + _wander(rng, 25) * 0.1
    pitch_hz = np.minimum(_log_uniform(rng, 1200, 5000) * 2**glide, 7500)
    wave = np.sin(2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE_HZ) * np.sin(np.pi * phase)
    return _in_ambience(rng, _echoing(rng, wave * rng.random(99)[note]))


def ensemble(rng: Generator) -> Doubles:
    """Music as it is mixed: in a hall, often heavy in the bass."""
    bass_gains = 1 + _log_uniform(rng, 0.5, 20) / (
        1 + (_FREQUENCIES_HZ / rng.uniform(90, 400)) ** 3
    )
    return _echoing(rng, fft.irfft(fft.rfft(music(rng)) * bass_gains))


def hiss(rng: Generator) -> Doubles:
    """Noise of any colour, steady or in gusts."""
    gusts = _wander(rng, _log_uniform(rng, 0.5, 12)) * rng.choice([0, 0, 0.5, 1.5])
    return _coloured(rng, rng.standard_normal(N_SAMPLES)) * np.exp(gusts)


def knocks(rng: Generator) -> Doubles:
    """Clicks, thuds and bursts."""
    return _drum(rng, _log_uniform(rng, 0.05, 0.8))


def _instrument(rng: Generator, beat_s: float, key_hz: float) -> Doubles:
    note, age_s, length_s = _notes(rng, beat_s * rng.choice([1, 1, 2, 4]), [1, 1, 1, 2, 2, 3, 4])
    n_notes = note[-1] + 1
    degrees = rng.integers(0, 26) + np.cumsum(rng.integers(-2, 3, n_notes))
    vibrato = np.sin(2 * np.pi * rng.uniform(4, 7) * _TIMES_S) * rng.choice([0, 0, 0.005, 0.02])
    scoop = np.exp(-age_s / 0.04) * rng.choice([0, 0, 0, -0.06])
    # Notes darken as they die away.
    brightness = np.exp(-age_s / _log_uniform(rng, 0.05, 2))
    wave = np.zeros(N_SAMPLES)
    for step in [[0], [0], [0], [0, 4], [0, 2, 4]][rng.integers(5)]:
        octaves = (degrees + step) // 7 + _SCALE[(degrees + step) % 7] / 12
        notes_hz = np.clip(key_hz * 2**octaves, 30, 2500)
        bright, dark = (_timbre(rng, notes_hz.max()) for _ in range(2))
        pitch_hz = notes_hz[note] * (1 + vibrato + scoop)
        wave += _play(bright, pitch_hz) * brightness + _play(dark, pitch_hz) * (1 - brightness)
    attack = np.minimum(age_s / _log_uniform(rng, 0.003, 0.15), 1)
    release = np.clip((length_s * rng.uniform(0.6, 1.3) - age_s) / 0.03, 0, 1)
    accents = rng.uniform(0.4, 1, n_notes) * (rng.random(n_notes) > 0.1)
    envelope = attack * release * np.exp(-age_s / _log_uniform(rng, 0.08, 5)) * accents[note]
    return _coloured(rng, wave * envelope)


def _drum(rng: Generator, beat_s: float) -> Doubles:
    note, age_s, _ = _notes(rng, beat_s * rng.choice([1, 2]), [1, 1, 2, 2, 4])
    if rng.random() < 0.35:
        pitch_hz = _log_uniform(rng, 45, 400) * (1 + rng.uniform(0, 2) * np.exp(-age_s / 0.03))
        wave = np.sin(2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE_HZ)
    else:
        wave = _coloured(rng, rng.standard_normal(N_SAMPLES))
    accents = rng.uniform(0.3, 1, note[-1] + 1)[note]
    return wave * accents * np.exp(-age_s / _log_uniform(rng, 0.005, 0.2))


def _notes(rng: Generator, beat_s: float, beats: list[int]) -> tuple[np.ndarray, Doubles, Doubles]:
    """For each sample: which note sounds, for how long it has, and how long it lasts."""
    lengths_s = rng.choice(beats, int(_TIMES_S[-1] / beat_s) + 1) * beat_s
    ends_s = np.cumsum(lengths_s)
    note = np.searchsorted(ends_s, _TIMES_S, "right")
    return note, np.maximum(_TIMES_S - (ends_s - lengths_s)[note], 0), lengths_s[note]


def _timbre(rng: Generator, top_pitch_hz: float) -> Doubles:
    """One period of a wave whose harmonics stay under half the sample rate."""
    harmonics = np.arange(1, max(int(SAMPLE_RATE_HZ / 2 / top_pitch_hz), 1) + 1)
    weights = harmonics ** -rng.uniform(0.3, 3) * rng.lognormal(0, 0.7, len(harmonics))
    weights[1::2] *= rng.choice([1, 1, 1, 0.05])
    return fft.irfft(np.append(0, weights * np.exp(7j * rng.random(len(weights)))), _TABLE_SIZE)


def _play(period: Doubles, pitch_hz: Doubles) -> Doubles:
    positions = np.cumsum(pitch_hz) * (_TABLE_SIZE / SAMPLE_RATE_HZ)
    return period[positions.astype(np.int64) & (_TABLE_SIZE - 1)]


def _coloured(rng: Generator, wave: Doubles) -> Doubles:
    """Through a random fixed response, from flat to strongly resonant."""
    n_knots, n_bins = rng.integers(2, 24), N_SAMPLES // 2 + 1
    knots = np.linspace(0, n_bins**0.5, n_knots) ** 2
    log_gains = rng.normal(0, rng.uniform(0, 1.3), n_knots)
    log_gains -= np.linspace(0, rng.uniform(-1, 3), n_knots)
    return fft.irfft(fft.rfft(wave) * np.exp(np.interp(np.arange(n_bins), knots, log_gains)))


def _echoing(rng: Generator, wave: Doubles) -> Doubles:
    response = rng.standard_normal(N_SAMPLES) * np.exp(-_TIMES_S / _log_uniform(rng, 0.02, 0.3))
    response *= _log_uniform(rng, 0.1, 3) / np.linalg.norm(response)
    return wave + fft.irfft(fft.rfft(wave) * fft.rfft(response))


def _in_ambience(rng: Generator, wave: Doubles) -> Doubles:
    ambience = hiss(rng)
    return wave / wave.std() + ambience / ambience.std() * _log_uniform(rng, 0.003, 1)


def _wander(rng: Generator, turns_per_s: float) -> Doubles:
    n_turns = int(turns_per_s * _TIMES_S[-1]) + 2
    return np.interp(_TIMES_S, np.linspace(0, _TIMES_S[-1], n_turns), rng.normal(size=n_turns))


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


ALL = (music, tones, buzz, cries, barks, chirps, ensemble, hiss, knocks)
