"""What a model keeps of some speech."""

from dataclasses import dataclass, field

import numpy as np

from app.arrays import Floats
from app.audio.assessment import N_SHIFTS
from app.audio.speech import Band

_STORED_TYPE = "<f4"


@dataclass(frozen=True)
class SufficientStats:
    """A model's statistics of `seconds` of speech. The sum of two stands for both."""

    statistics: Floats
    seconds: float
    band: Band
    #: NaN for a sample that was never assessed, and whose speech was not kept.
    degradation: Floats = field(default_factory=lambda: np.full(N_SHIFTS, np.nan, np.float32))

    def __add__(self, other: SufficientStats) -> SufficientStats:
        if other.band != self.band:
            raise ValueError(f"cannot add a {other.band} measurement to a {self.band} one")
        seconds = self.seconds + other.seconds
        share = np.float32(other.seconds / seconds)
        degradation = self.degradation + share * (other.degradation - self.degradation)
        return SufficientStats(self.statistics + other.statistics, seconds, self.band, degradation)

    def to_bytes(self) -> bytes:
        """Without the degradation, which is the same for every model and is stored once."""
        return np.append(self.statistics, np.float32(self.seconds)).astype(_STORED_TYPE).tobytes()

    @classmethod
    def from_bytes(cls, data: bytes, band: Band) -> SufficientStats:
        values = np.frombuffer(data, _STORED_TYPE).astype(np.float32)
        return cls(values[:-1], float(values[-1]), band)
