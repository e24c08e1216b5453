"""What is done to the audio before it is tested. The command line imports this: no NumPy here."""

from dataclasses import dataclass
from enum import StrEnum


class Line(StrEnum):
    FIXED = "fixed"
    CELLULAR = "cellular"


@dataclass(frozen=True)
class Condition:
    """Probes are cut to `seconds`, get noise at `snr_db` and then pass through `line`.

    With `both_sides`, enrolments pass through the line too. None leaves a step out.
    """

    seconds: float | None = None
    line: Line | None = None
    both_sides: bool = False
    snr_db: float | None = None

    @property
    def enrolment_line(self) -> Line | None:
        return self.line if self.both_sides else None

    @property
    def length(self) -> str:
        return "whole" if self.seconds is None else f"{self.seconds:g} s"

    @property
    def treatment(self) -> str:
        """The line and the noise, in words."""
        sides = "both sides" if self.both_sides else "the probe"
        steps = [] if self.snr_db is None else [f"noise on the probe at {self.snr_db:g} dB SNR"]
        steps += [f"{self.line} line on {sides}"] if self.line else []
        return ", ".join(steps) or "audio as recorded"
