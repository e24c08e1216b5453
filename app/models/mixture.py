"""A mixture of Gaussians with diagonal covariances, fitted by expectation maximisation."""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.errors import SetupError

N_ITERATIONS = 20
# As a share of the data's variance: keeps a component from collapsing onto a few frames.
VARIANCE_FLOOR = 0.01
LEAST_VARIANCE = 1e-6
LEAST_FRAMES_PER_COMPONENT = 10


class Mixture(NamedTuple):
    """`weights` is (n_components,); `means` and `variances` are (n_components, n_features)."""

    weights: Floats
    means: Floats
    variances: Floats

    def responsibilities(self, frames: Floats) -> Floats:
        """(n_components, n_frames): how each frame is shared out among the components."""
        precisions = 1 / self.variances
        constants = (self.means**2 * precisions + np.log(self.variances)).sum(axis=1)
        logs = (self.means * precisions) @ frames.T - (precisions / 2) @ np.square(frames).T
        logs += (np.log(self.weights) - constants / 2)[:, None]
        # The floor keeps out subnormal numbers, which are many times slower to multiply.
        shares = np.exp(np.maximum(logs - logs.max(axis=0), -30))
        return shares / shares.sum(axis=0)

    @classmethod
    def fit(cls, frames: Floats, n_components: int, rng: np.random.Generator) -> Mixture:
        if len(frames) < LEAST_FRAMES_PER_COMPONENT * n_components:
            raise SetupError(
                f"{len(frames)} frames of speech are too few for {n_components} components, which "
                f"need {LEAST_FRAMES_PER_COMPONENT} each. Give more speech or fewer components."
            )
        mixture = cls(
            np.full(n_components, 1 / n_components, np.float32),
            rng.choice(frames, n_components, replace=False),
            np.tile(frames.var(axis=0) + LEAST_VARIANCE, (n_components, 1)),
        )
        for _ in range(N_ITERATIONS):
            mixture = cls.of(frames, mixture.responsibilities(frames))
        return mixture

    @classmethod
    def of(cls, frames: Floats, shares: Floats) -> Mixture:
        """The likeliest mixture, given how the frames are shared out."""
        counts = shares.sum(axis=1, keepdims=True)
        means = shares @ frames / counts
        variances = shares @ np.square(frames) / counts - means**2
        floor = VARIANCE_FLOOR * frames.var(axis=0) + LEAST_VARIANCE
        return cls(counts.ravel() / counts.sum(), means, np.maximum(variances, floor))
