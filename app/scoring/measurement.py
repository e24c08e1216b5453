"""What a model keeps of some speech."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.audio.speech import Band

_STORED_TYPE = "<f4"


@dataclass(frozen=True)
class Measurement:
    """A model's statistics of `seconds` of speech. The sum of two stands for both."""

    statistics: Floats
    seconds: float
    band: Band

    def __add__(self, other: "Measurement") -> "Measurement":
        if other.band != self.band:
            raise ValueError(f"cannot add a {other.band} measurement to a {self.band} one")
        return Measurement(
            self.statistics + other.statistics, self.seconds + other.seconds, self.band
        )

    def to_bytes(self) -> bytes:
        return np.append(self.statistics, np.float32(self.seconds)).astype(_STORED_TYPE).tobytes()

    @classmethod
    def from_bytes(cls, data: bytes, band: Band) -> "Measurement":
        values = np.frombuffer(data, _STORED_TYPE).astype(np.float32)
        return cls(values[:-1], float(values[-1]), band)
