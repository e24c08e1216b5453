"""One step of training: the loss, and how each kind of weight follows its gradient."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from app.lab.network.encoder import N_DIMENSIONS, Encoder

MARGIN, SCALE = 0.2, 30.0
PAIR_MARGIN, PAIR_SCALE = 0.1, 20.0
MATRIX_RATE, MATRIX_DECAY = 0.015, 0.05
VECTOR_RATE = 0.003
#: How far one example pulls its voice's centre.
CENTRE_RATE = 0.25
MOMENTUM = 0.9


class Learner(nn.Module):
    """The encoder and all that training remembers. Its `state_dict` is the checkpoint."""

    centres: Tensor

    def __init__(self, n_voices: int) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.register_buffer("centres", torch.zeros(n_voices, N_DIMENSIONS))
        self.momenta = _zeros_like(self.encoder)
        self.squares = _zeros_like(self.encoder)

    def learn(self, log_mel: Tensor, voices: Tensor, progress: float) -> float:
        """Learn from two examples each of the first `len(log_mel) / 2` voices; returns the loss.

        The other voices are rivals. Sampling them keeps a step's cost the same for any corpus.
        `progress` runs from 0 to 1 over the whole training.
        """
        with fast_arithmetic(log_mel.device):
            statistics = self.encoder.statistics(log_mel)
        embeddings = normalize(self.encoder.embedding(statistics))
        centres = self.centres[voices].requires_grad_()
        loss = _loss(embeddings, centres, MARGIN * min(1, 3 * progress))
        self.zero_grad()
        loss.backward()
        rate = min(0.02 + progress / 0.02, 1, 0.005 + (1 - progress) / 0.75)
        with torch.no_grad(), fast_arithmetic(log_mel.device):
            assert centres.grad is not None
            pull = CENTRE_RATE * max(rate, 0.3) * len(embeddings) / SCALE
            self.centres[voices] = normalize(centres - pull * centres.grad)
            self._descend(rate)
        return loss.item()

    def _descend(self, rate: float) -> None:
        """Muon for matrices and Adam for the rest.

        PyTorch's own Muon always works in bfloat16, which many CPUs only emulate.
        """
        for weight, momentum, square in zip(
            self.encoder.parameters(), self.momenta, self.squares, strict=True
        ):
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            if min(len(weight), weight[0].numel()) >= 12:
                direction = orthogonalised(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
                direction *= max(1, len(direction) / direction.shape[1]) ** 0.5
                weight.sub_(
                    rate * MATRIX_RATE * (direction.view_as(weight) + MATRIX_DECAY * weight)
                )
            else:
                square.lerp_(weight.grad.square(), 0.01)
                weight.sub_(rate * VECTOR_RATE * momentum / (square.sqrt() + 1e-8))


def fast_arithmetic(device: torch.device) -> torch.autocast:
    """Products in bfloat16 where the hardware has it, which more than doubles a CPU's speed."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1 by Muon's Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def _loss(embeddings: Tensor, centres: Tensor, margin: float) -> Tensor:
    """Additive-margin softmax twice: pick one's own centre, and pick one's twin in the batch."""
    n = len(embeddings)
    rows = torch.arange(n, device=embeddings.device)
    own, twin = rows % (n // 2), (rows + n // 2) % n
    to_centres = embeddings @ centres.T - margin * one_hot(own, len(centres))
    to_others = embeddings @ embeddings.T - PAIR_MARGIN * one_hot(twin, n) - 10 * one_hot(rows, n)
    return cross_entropy(SCALE * to_centres, own) + cross_entropy(PAIR_SCALE * to_others, twin)


def _zeros_like(module: nn.Module) -> nn.ParameterList:
    return nn.ParameterList(
        nn.Parameter(torch.zeros_like(weight), requires_grad=False)
        for weight in module.parameters()
    )
