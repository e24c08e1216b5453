"""The network. Nearly all of its work is matrix products, which is what a CPU does fastest."""

import torch
from torch import Tensor, nn

from app.lab.network.voices import MEL

N_DIMENSIONS = 192
WIDTH = 192
N_BLOCKS = 4
N_PATCH_FILTERS = 32
N_POOLED = 512
N_HEADS = 4


def levelled(log_mel: Tensor) -> Tensor:
    """Relative to the mean power and floored 40 dB under it, which hides level and faint hiss."""
    power = log_mel.exp()
    return (power / power.mean((1, 2), keepdim=True) + 1e-4).log()


class Encoder(nn.Module):
    """Log-mel (n, n_frames, n_bands) to embeddings (n, N_DIMENSIONS)."""

    def __init__(self) -> None:
        super().__init__()
        filters = N_PATCH_FILTERS
        # Weights shared across frequency see a harmonic or a formant alike wherever it lies.
        self.patches = nn.Sequential(
            *_convolution(2, filters, size=(3, 8), stride=(2, 2)),
            *_convolution(filters, filters, stride=(1, 2)),
            PatchBlock(filters),
            *_convolution(filters, 2 * filters, stride=(1, 2)),
        )
        self.frames = nn.Sequential(
            nn.Linear(2 * filters * MEL.n_bands // 8, WIDTH, bias=False),
            FrameNorm(WIDTH),
            *(Block() for _ in range(N_BLOCKS)),
            FrameNorm(WIDTH),
        )
        self.pooling = AttentivePooling()
        self.embedding = nn.Sequential(
            nn.BatchNorm1d(2 * N_POOLED),
            nn.Linear(2 * N_POOLED, N_DIMENSIONS, bias=False),
            nn.BatchNorm1d(N_DIMENSIONS, affine=False),
        )

    def forward(self, log_mel: Tensor) -> Tensor:
        return self.embedding(self.statistics(log_mel))

    def statistics(self, log_mel: Tensor) -> Tensor:
        spectrum = 0.4 * levelled(log_mel)
        # The mean spectrum holds both voice and microphone, so show it with and without.
        views = torch.stack([spectrum - spectrum.mean(1, keepdim=True), spectrum + 1], dim=-1)
        patches = self.patches(views.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.pooling(self.frames(patches.flatten(2)))


class PatchBlock(nn.Module):
    """Two convolutions over time and frequency, added to their input."""

    def __init__(self, filters: int) -> None:
        super().__init__()
        convolution, norm, _ = _convolution(filters, filters)
        self.change = nn.Sequential(*_convolution(filters, filters), convolution, norm)
        nn.init.constant_(norm.weight, 0.2)

    def forward(self, patches: Tensor) -> Tensor:
        return (patches + self.change(patches)).relu()


class FrameNorm(nn.BatchNorm1d):
    """Batch normalisation of (n, n_frames, n_channels)."""

    def forward(self, frames: Tensor) -> Tensor:
        return super().forward(frames.flatten(0, 1)).view_as(frames)


class Block(nn.Module):
    """Mixes each channel over five frames, then the channels through a gated layer.

    The gates also see the mean of the whole clip, which tells them its room and noise.
    """

    def __init__(self) -> None:
        super().__init__()
        self.context = nn.Conv2d(WIDTH, WIDTH, (5, 1), padding=(2, 0), groups=WIDTH, bias=False)
        self.norm = FrameNorm(WIDTH)
        self.expand = nn.Linear(WIDTH, 3 * WIDTH)
        self.whole = nn.Linear(WIDTH, 3 * WIDTH // 2)
        self.contract = nn.Linear(3 * WIDTH // 2, WIDTH, bias=False)
        with torch.no_grad():
            self.context.weight[:, :, 2] += 1
            self.context.weight *= 0.7
            self.contract.weight.zero_()

    def forward(self, frames: Tensor) -> Tensor:
        # As a 2-D convolution the channels can stay last in memory, which saves two copies.
        mixed = self.context(frames.unsqueeze(2).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2)
        mixed = self.norm(mixed)
        gate, value = self.expand(mixed).chunk(2, dim=-1)
        gate = gate + self.whole(mixed.mean(1, keepdim=True))
        return frames + self.contract(gate.relu() * value)


class AttentivePooling(nn.Module):
    """Weighted mean and standard deviation over time; each head weighs the frames its own way."""

    def __init__(self) -> None:
        super().__init__()
        self.values = nn.Sequential(nn.Linear(WIDTH, N_POOLED), nn.ReLU())
        self.attention = nn.Sequential(nn.Linear(WIDTH, 32), nn.Tanh(), nn.Linear(32, N_HEADS))

    def forward(self, frames: Tensor) -> Tensor:
        # A variance taken from squares needs more digits than bfloat16 has.
        values = self.values(frames).float().view(frames.shape[0], -1, N_HEADS, N_POOLED // N_HEADS)
        weighted = self.attention(frames).float().softmax(1).unsqueeze(-1) * values
        mean = weighted.sum(1)
        variance = ((weighted * values).sum(1) - mean * mean).clamp(min=0)
        return torch.cat([mean.flatten(1), (variance + 1e-3).sqrt().flatten(1)], dim=1)


def _convolution(
    n_in: int, n_out: int, size: tuple[int, int] = (3, 3), stride: tuple[int, int] = (1, 1)
) -> tuple[nn.Conv2d, nn.BatchNorm2d, nn.ReLU]:
    """`size` and `stride` are in (frames, bands)."""
    padding = ((size[0] - 1) // 2, (size[1] - 1) // 2)
    convolution = nn.Conv2d(n_in, n_out, size, stride, padding, bias=False)
    return convolution, nn.BatchNorm2d(n_out), nn.ReLU(inplace=True)
