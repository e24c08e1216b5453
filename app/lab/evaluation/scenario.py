"""What is done to the audio before it is tested."""

import zlib
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.lab.conditions import KINDS, LINES, NOISY, Condition, Sounds

#: How many rooms, noises and so on the probes are shared out among, when both sides have them.
N_SHARED_DRAWS = 6


@dataclass(frozen=True)
class Scenario:
    """Probes are cut to `seconds`, or left whole, and recorded in a condition of these `kinds`.

    With `both_sides`, each probe meets enrolments that were recorded in its very condition.
    """

    seconds: float | None = None
    kinds: tuple[str, ...] = ()
    both_sides: bool = False
    snr_db: float = 10.0

    @property
    def line(self) -> str | None:
        return next((kind for kind in self.kinds if kind in LINES), None)

    @property
    def is_noisy(self) -> bool:
        return not set(self.kinds).isdisjoint(NOISY)

    @property
    def length(self) -> str:
        return "whole" if self.seconds is None else f"{self.seconds:g} s"

    @property
    def treatment(self) -> str:
        """The conditions, in words."""
        names = [f"{kind} line" if kind in LINES else kind for kind in KINDS if kind in self.kinds]
        sides = "both sides" if self.both_sides else "the probe"
        level = f", at {self.snr_db:g} dB SNR" if self.is_noisy else ""
        return f"{', '.join(names)} on {sides}{level}" if names else "audio as recorded"

    @property
    def places(self) -> list[Place]:
        """Where enrolments are recorded. Plain lines are all alike, so one of those will do."""
        if not self.both_sides:
            return [Place()]
        n_draws = 1 if set(self.kinds) <= {"fixed", "cellular"} else N_SHARED_DRAWS
        return [Place(self.kinds, self.snr_db, draw) for draw in range(n_draws)]


@dataclass(frozen=True)
class Place:
    """One condition that many recordings share."""

    kinds: tuple[str, ...] = ()
    snr_db: float | None = None
    draw: int = 0

    def record(self, samples: Floats, sounds: Sounds, seed: int, name: str) -> Floats:
        condition = Condition.draw(
            self.kinds, np.random.default_rng([seed, self.draw]), sounds, self.snr_db
        )
        return condition.apply(samples, generator_for(seed, name))


def generator_for(seed: int, name: str, number: int = 0) -> np.random.Generator:
    """The same for a clip wherever the corpus lies and whatever else is evaluated."""
    return np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace")), number])
