"""Which frames hold speech: a small convolutional network, fitted by `app.lab.vad`."""

from functools import cache
from pathlib import Path

import numpy as np

from app.arrays import Flags, Floats
from app.features.mel import MelOptions, mel_filters

MEL_FILTERS = mel_filters(MelOptions(n_bands=72, frame_ms=32, low_hz=70, high_hz=7600))
DILATIONS = (1, 1, 2, 4, 8, 16)
WEIGHTS_PATH = Path(__file__).with_name("vad.npz")

_LEVEL_REACH = 20
_SURE_LOGIT = 2.0
_SURE_REACH = 25
_MARGIN = 2
#: How many frames to either side can change the verdict on a frame.
CONTEXT_FRAMES = _LEVEL_REACH + sum(DILATIONS) + 1 + _SURE_REACH + _MARGIN + 1

Layers = list[tuple[Floats, Floats]]


def detect_speech(spectra: Floats) -> Flags:
    """One flag for each row of `power_spectra`, whatever the level of the recording."""
    power = spectra @ MEL_FILTERS
    if not power.any():
        return np.zeros(len(power), bool)
    logits = speech_logits(features_of(power), load_layers(WEIGHTS_PATH))
    # Doubtful frames count only near sure ones: words have weak edges, while barks and creaks
    # are doubtful throughout.
    is_sure = ~_widened(logits < _SURE_LOGIT, 1)
    return _widened((logits > 0) & _widened(is_sure, _SURE_REACH), _MARGIN)


def features_of(mel_power: Floats) -> Floats:
    """(..., n_frames, n_bands) logarithms, relative to the loudest frame within 0.4 s."""
    level = _widened(mel_power.sum(axis=-1), _LEVEL_REACH)[..., None]
    return np.log(mel_power / (level + np.float32(1e-20)) + np.float32(1e-6)) / 4 + 2


def speech_logits(features: Floats, layers: Layers) -> Floats:
    """(n_frames,) log odds of speech, from residual layers of three dilated taps each."""
    hidden = features
    for i, ((taps, bias), dilation) in enumerate(zip(layers, DILATIONS, strict=False)):
        change = hidden @ taps[1] + bias
        change[dilation:] += hidden[:-dilation] @ taps[0]
        change[:-dilation] += hidden[dilation:] @ taps[2]
        np.maximum(change, 0, out=change)
        hidden = hidden + change if i else change
    taps, bias = layers[-1]
    return hidden @ taps[0, :, 0] + bias


@cache
def load_layers(path: Path) -> Layers:
    with np.load(path) as file:
        arrays = {name: np.ascontiguousarray(file[name], np.float32) for name in file}
    return [(arrays[f"taps_{i}"], arrays[f"bias_{i}"]) for i in range(len(DILATIONS) + 1)]


def _widened(values: np.ndarray, reach: int) -> np.ndarray:
    """The largest of non-negative values within `reach` along the last axis, by doubling."""
    edge = np.zeros((*values.shape[:-1], reach), values.dtype)
    values = np.concatenate([edge, values, edge], axis=-1)
    span = 1
    while step := min(span, 2 * reach + 1 - span):
        values = np.maximum(values[..., :-step], values[..., step:])
        span += step
    return values
