"""The value that audio hands to the models."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from app.arrays import Floats

SAMPLE_RATE_HZ = 16_000
STANDARD_RMS = 0.05
FULL_SCALE = 32_768


class Band(StrEnum):
    """How much of the spectrum a recording carries, judged from its signal."""

    WIDE = "wide"
    NARROW = "narrow"


def shared_band(bands: Iterable[Band]) -> Band:
    """The band in which all of them can be heard: wide only if they all are."""
    return Band.NARROW if Band.NARROW in bands else Band.WIDE


@dataclass(frozen=True)
class Speech:
    """One person's speech with the pauses cut out.

    `samples` is mono at `SAMPLE_RATE_HZ` whatever the band, at a standard level within [-1, 1].
    Narrow speech holds nothing outside the telephone band, so `samples[::2]` is its 8 kHz form.
    """

    samples: Floats
    band: Band
    #: Lets what is worked out from the samples be shared by all the models.
    derived: dict[str, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE_HZ


def at_standard_level(samples: Floats) -> Floats:
    """Scale to -26 dBFS and round to 16 bits, so that stored speech comes back exactly."""
    rms = (float(samples @ samples) / max(len(samples), 1)) ** 0.5
    steps = np.rint(samples * np.float32(STANDARD_RMS * FULL_SCALE / max(rms, 1e-20)))
    np.clip(steps, -FULL_SCALE, FULL_SCALE - 1, out=steps)
    steps *= np.float32(1 / FULL_SCALE)
    return steps
