"""Fits the assessor's layers to labelled groups."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from app.arrays import Floats
from app.audio.assessment import N_SHIFTS, log_distances, log_lengths
from app.audio.speech import Band
from app.lab.assessor.examples import NATURAL, Group

WIDTHS = (192, 96)
N_STEPS = 6000
_BATCH_SIZE = 256
_INPUT_DROPOUT = 0.1
_FAULT_WEIGHT = 0.02
_N_AXES = 80
# Added to each axis's variance, so that a feature which hardly varies cannot decide alone.
_LEAST_VARIANCE = 0.02


def fit_network(groups: Sequence[Group], seed: int = 0) -> dict[str, Floats]:
    """Outputs: each shift, the logit of each fault, and that of none."""
    torch.manual_seed(seed)
    counts = [len(group.summaries) for group in groups]
    inputs = torch.tensor(np.concatenate([group.summaries for group in groups]))
    degradations = torch.tensor(np.repeat([group.degradation for group in groups], counts, 0))
    faults = torch.tensor(np.repeat([group.fault for group in groups], counts))
    centre, spread = inputs.mean(0), inputs.std(0) + 1e-3
    inputs = (inputs - centre) / spread
    sizes = (inputs.shape[1], *WIDTHS, N_SHIFTS + NATURAL + 1)
    linear = [nn.Linear(*pair) for pair in pairwise(sizes)]
    hidden = [part for layer in linear[:-1] for part in (layer, nn.ReLU())]
    network = nn.Sequential(nn.Dropout(_INPUT_DROPOUT), *hidden, linear[-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, N_STEPS, pct_start=0.1)
    for _ in range(N_STEPS):
        batch = torch.randint(len(inputs), (_BATCH_SIZE,))
        estimates, logits = network(inputs[batch]).split([N_SHIFTS, NATURAL + 1], dim=1)
        is_known = degradations[batch].isfinite()
        loss = nn.functional.mse_loss(estimates[is_known], degradations[batch][is_known])
        loss += _FAULT_WEIGHT * nn.functional.cross_entropy(logits, faults[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        linear[0].weight.div_(spread)
        linear[0].bias.sub_(linear[0].weight @ centre)
    return {
        f"{name}_{index}": values.detach().numpy().T.copy()
        for index, layer in enumerate(linear)
        for name, values in (("weights", layer.weight), ("bias", layer.bias))
    }


def fit_usual(summaries: Floats, band: Band) -> dict[str, Floats]:
    """The main axes of ordinary recordings, and their usual distance at each length."""
    whole = summaries[log_lengths(summaries) > np.median(log_lengths(summaries))]
    centre, spread = whole.mean(axis=0), whole.std(axis=0) + 1e-3
    spread[-2:] = np.inf  # Neither length nor band is unusual.
    variances, axes = np.linalg.eigh(np.cov(((whole - centre) / spread).T))
    axes = (axes / np.sqrt(variances.clip(0) + _LEAST_VARIANCE))[:, -_N_AXES:] / spread[:, None]
    fitted = {f"centre_{band}": centre, f"axes_{band}": axes.astype(np.float32)}
    usual = np.polyfit(log_lengths(summaries), log_distances(summaries, band, fitted), 2)
    return fitted | {f"usual_{band}": usual.astype(np.float32)}
