"""Finishes a trained encoder: fits its last layer in closed form, and writes it as ONNX."""

import warnings
from pathlib import Path

import numpy as np
import scipy.linalg
import torch
from torch import nn

from app.arrays import Doubles
from app.lab.network.encoder import N_DIMENSIONS, Encoder
from app.lab.network.voices import MEL, Voices

_VOICES_PER_BATCH, _COPIES, _N_FRAMES = 32, 4, 160
_SHRINKAGE = 0.3


@torch.no_grad()
def refit_embedding(encoder: Encoder, voices: Voices, n_batches: int, seed: int) -> None:
    """Replace the trained last layer, which serves the training voices better than new ones."""
    torch.manual_seed(seed)
    rng, batches = np.random.default_rng(seed), []
    for _ in range(n_batches):
        drawn = voices.draw(_VOICES_PER_BATCH)
        copies = [voices.speak(drawn, _N_FRAMES, rng) for _ in range(_COPIES)]
        batches.append(torch.stack([encoder.statistics(copy) for copy in copies]))
    statistics = torch.cat(batches, dim=1).double().numpy()
    weights = discriminant(statistics, N_DIMENSIONS)
    layer = nn.Linear(*weights.shape)
    layer.weight.copy_(torch.tensor(weights.T))
    layer.bias.copy_(torch.tensor(-statistics.mean(axis=(0, 1)) @ weights))
    encoder.embedding = nn.Sequential(layer)


def discriminant(examples: Doubles, n_dimensions: int) -> Doubles:
    """Linear discriminant analysis of (n_copies, n_voices, n_inputs): (n_inputs, n_dimensions).

    The directions are scaled halfway between equal spread within a voice and equal spread over
    all voices, so that the few strongest, such as pitch, do not decide every score.
    """
    scale = examples.std(axis=(0, 1)) + 1e-4
    standard = examples / scale
    n_copies, _, n_inputs = standard.shape
    total = np.cov(standard.reshape(-1, n_inputs).T)
    within = np.cov((standard - standard.mean(axis=0)).reshape(-1, n_inputs).T)
    within *= n_copies / (n_copies - 1)
    within += _SHRINKAGE * np.diag(within).mean() * np.eye(n_inputs)
    ratios, directions = scipy.linalg.eigh(total, within)
    scaled = directions * np.maximum(ratios, 1e-3) ** -0.25
    return scaled[:, ::-1][:, :n_dimensions] / scale[:, None]


def export(encoder: Encoder, path: Path) -> None:
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor needs another package.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            encoder.eval(),
            (torch.zeros(1, _N_FRAMES, MEL.n_bands),),
            str(path),
            input_names=["log_mel"],
            output_names=["embedding"],
            dynamic_axes={"log_mel": {1: "frames"}},
            opset_version=17,
            dynamo=False,
        )
