"""Fits the assessor: `python -m app.lab.assessor.training SPEECH NOISE OUT.npz`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import typer

from app.arrays import Floats
from app.audio.speech import Band
from app.lab.assessor import examples
from app.lab.assessor.examples import Group, Voice
from app.lab.assessor.fitting import fit_network, fit_usual
from app.lab.conditions import Sounds
from app.lab.corpus import Speaker, read_corpus
from app.lab.material import read_takes
from app.lab.parallel import parallel_map
from app.models.registry import SHIPPED, load_model

#: A classical model, a network that met few conditions in training, and one that met many.
REFERENCE_MODELS = ("gmm", "neural-0.1", "neural")
N_GROUPS = 5000
_CLIP_RANGE_S = (2.0, 4.0)


@dataclass(frozen=True)
class Material:
    groups: list[Group]
    #: Summaries of the speech as it was recorded.
    ordinary: dict[Band, Floats]

    @classmethod
    def record(cls, speakers: Sequence[Speaker], sounds: Sounds, n_groups: int, seed: int) -> Self:
        models = [load_model(SHIPPED / name) for name in REFERENCE_MODELS]
        least_s, most_s = _CLIP_RANGE_S

        def read(speaker: Speaker) -> list[Voice]:
            takes = read_takes(speaker.files[:1], speaker.channel, most_s, most_s)
            usable = [t for t in takes if t.speech.band is Band.WIDE and t.speech.seconds > least_s]
            return [Voice.of(take, models) for take in usable]

        voices = [voice for own in parallel_map(read, speakers, "Reading") for voice in own]
        rng = np.random.default_rng(seed)
        sounds = replace(sounds, noises=examples.varied_noises(sounds.noises, rng))

        def record(index: int) -> list[Group]:
            own = np.random.default_rng([seed, index])
            return examples.record_group(voices, models, sounds, own)

        groups = [g for each in parallel_map(record, range(n_groups), "Recording") for g in each]
        ordinary = {
            band: np.concatenate([examples.as_recorded(voice, band, rng) for voice in voices])
            for band in Band
        }
        return cls(groups + [examples.other_sound(noise, rng) for noise in sounds.noises], ordinary)

    def fit(self, seed: int = 0, left_out: str | None = None) -> dict[str, Floats]:
        """The assessor's weights, fitted without any recording of the kind `left_out`."""
        weights = fit_network([group for group in self.groups if left_out not in group.kinds], seed)
        for band, summaries in self.ordinary.items():
            weights |= fit_usual(summaries, band)
        return weights


def main(
    speech: Path,
    noise: Path,
    out: Path,
    rooms: Path | None = None,
    microphones: Path | None = None,
    groups: int = N_GROUPS,
    seed: int = 0,
) -> None:
    """Fit the assessor to a corpus of wideband speech and a folder of other sounds."""
    sounds = Sounds.read(noise, rooms, microphones)
    weights = Material.record(read_corpus(speech), sounds, groups, seed).fit(seed)
    np.savez_compressed(out, allow_pickle=False, **weights)


if __name__ == "__main__":
    typer.run(main)
