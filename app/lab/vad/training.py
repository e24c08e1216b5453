"""Fits the speech detector: `python -m app.lab.vad.training SPEECH NOISE OUT.npz`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from rich.progress import track
from torch import nn

from app.audio.decoding import read_samples
from app.audio.speech import SAMPLE_RATE_HZ
from app.audio.vad import DILATIONS, MEL_FILTERS, Layers, load_layers
from app.lab.corpus import audio_files
from app.lab.vad.examples import Material, draw_batch, gather

WIDTH = 64
_FRAMES_PER_STEP = 4800
_EXAMPLE_FRAMES = (50, 100, 100, 150, 200)
_MAX_CLIP_SAMPLES = 12 * SAMPLE_RATE_HZ


class Network(nn.Module):
    """The trainable twin of `app.audio.detector.speech_logits`."""

    def __init__(self, start: Layers | None = None) -> None:
        super().__init__()
        widths = [MEL_FILTERS.shape[1]] + [WIDTH] * (len(DILATIONS) - 1)
        self.layers = [
            nn.Conv1d(width, WIDTH, 3, padding=dilation, dilation=dilation)
            for width, dilation in zip(widths, DILATIONS, strict=True)
        ] + [nn.Conv1d(WIDTH, 1, 1)]
        self.registered = nn.ModuleList(self.layers)
        for layer, (taps, bias) in zip(self.layers, start or [], strict=False):
            layer.load_state_dict({"weight": torch.tensor(taps.T), "bias": torch.tensor(bias)})

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = self.layers[0](features.transpose(1, 2)).relu()
        for layer in self.layers[1:-1]:
            hidden = hidden + layer(hidden).relu()
        return self.layers[-1](hidden)[:, 0]

    def save(self, path: Path) -> None:
        """Layer i as `taps_i` (n_taps, n_in, n_out) and `bias_i`."""
        arrays = {}
        for i, layer in enumerate(self.layers):
            for name, tensor in zip(("taps", "bias"), layer.parameters(), strict=True):
                arrays[f"{name}_{i}"] = tensor.detach().numpy().T.astype(np.float16)
        np.savez_compressed(path, allow_pickle=False, **arrays)


def fit(network: Network, material: Material, n_steps: int, rng: np.random.Generator) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1.5e-3, n_steps, pct_start=0.1)
    for _ in track(range(n_steps), "Fitting"):
        n_frames = int(rng.choice(_EXAMPLE_FRAMES))
        features, labels = draw_batch(material, _FRAMES_PER_STEP // n_frames, n_frames, rng)
        # Mistaking a sound for a voice matters more than misplacing the edge of a word.
        weights = torch.where(torch.from_numpy(labels.any(axis=1, keepdims=True)), 1.0, 2.0)
        loss = nn.functional.binary_cross_entropy_with_logits(
            network(torch.from_numpy(features)), torch.from_numpy(labels).float(), weights
        )
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def main(
    speech: Path,
    noise: Path,
    out: Path,
    hold_out: Annotated[str, typer.Option(help="A pattern of noise files to leave out.")] = "",
    start: Annotated[Path | None, typer.Option(help="Weights to go on from.")] = None,
    steps: int = 8000,
    seed: int = 0,
) -> None:
    """Fit the speech detector to a folder of speech and a folder of other sounds."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    noises = [read_samples(p) for p in audio_files(noise) if not (hold_out and p.match(hold_out))]
    clips = (read_samples(path)[:_MAX_CLIP_SAMPLES] for path in audio_files(speech))
    network = Network(load_layers(start) if start else None)
    fit(network, gather(clips, noises, rng), steps, rng)
    network.save(out)


if __name__ == "__main__":
    typer.run(main)
