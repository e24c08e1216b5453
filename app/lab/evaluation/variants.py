"""Other versions of the classical models, fitted for one experiment and then thrown away."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from app.audio.band import as_band
from app.audio.recording import speech_in
from app.audio.speech import Band, Speech
from app.errors import InvalidRequest, SetupError
from app.lab.conditions import SIMULATED, Condition
from app.lab.corpus import Speaker, read_corpus
from app.lab.material import read_takes
from app.lab.parallel import parallel_map
from app.lab.training.classical import fit_classical
from app.lab.training.cohort import (
    MIN_COHORT_SPEAKERS,
    choose_members,
    measure_members,
    scorer_with,
)
from app.models.classical import ClassicalModel
from app.models.protocol import Model
from app.models.registry import find_model, load_model, model_class, read_description
from app.scoring.cohort import Cohort
from app.scoring.scorer import Scorer
from app.settings import Settings

# Sant'Ana, Coelho and Alcaim built their background from 20 speakers, and trained on a minute.
PAPER_BACKGROUND_SPEAKERS = 20
PAPER_TRAINING_S = 60.0


@dataclass(frozen=True)
class Variant:
    model_type: type[ClassicalModel]
    parameters: Mapping[str, Any]

    def fit(self, speakers: Sequence[Sequence[Speech]], seed: int) -> Model:
        with tempfile.TemporaryDirectory() as folder:
            self.model_type.fit(speakers, Path(folder), self.parameters, seed)
            return load_model(Path(folder))

    def fit_as_shipped(self, speakers: Sequence[Speaker], seed: int) -> Scorer:
        """With the augmentation and the cohort that `voxprint train` gives, but uncalibrated."""
        with tempfile.TemporaryDirectory() as folder:
            fit_classical(self.model_type.KIND, Path(folder), speakers, self.parameters, seed=seed)
            model = load_model(Path(folder))
        members = choose_members(model, speakers, seed)
        return scorer_with(model, Cohort(model, *measure_members(model, members, SIMULATED, seed)))


def choose_variants(
    names: Sequence[str] | None, settings: Settings, recipe: str, overrides: Mapping[str, Any]
) -> dict[str, Variant]:
    """The models named, or else the classical ones in the settings, with checked parameters."""
    variants = {}
    for name in names or settings.models:
        kind, own = read_description(find_model(name, settings.data_dir))
        model_type = model_class(kind)
        if issubclass(model_type, ClassicalModel):
            parameters = {
                **(model_type.RECIPES["paper"] if recipe == "paper" else own),
                **overrides,
            }
            model_type.parse(parameters)
            variants[name] = Variant(model_type, parameters)
    if not variants or variants.keys() < set(names or []):
        raise InvalidRequest(
            "--recipe, --set and --background cannot refit a network. "
            "Choose --model gmm, gaussian or fbm, or make a network with `voxprint train`."
        )
    return variants


def separate_background(
    speakers: Sequence[Speaker], background: Path | None, channel: int | None = None
) -> tuple[list[Speaker], list[Speaker]]:
    """(those to test, the background). Without a folder for it, some speakers are set aside."""
    if background:
        others = read_corpus(background, channel)
        tested_files = {speaker.files[0].resolve() for speaker in speakers}
        if shared := [each.name for each in others if each.files[0].resolve() in tested_files]:
            raise SetupError(
                f"Speaker {shared[0]!r} is in both the corpus and the background, which would "
                "flatter the model. Give a background of other speakers."
            )
        return list(speakers), others
    count = min(PAPER_BACKGROUND_SPEAKERS, len(speakers) // 2)
    if count < MIN_COHORT_SPEAKERS:
        raise SetupError(
            f"The corpus has {len(speakers)} speakers, too few to set {MIN_COHORT_SPEAKERS} aside "
            "as the background. Give a corpus of other speakers with --background."
        )
    # First to go are those who make no target trials.
    ranked = sorted(speakers, key=lambda each: bool(each.enrolment and each.probes))
    return sorted(ranked[count:], key=lambda each: each.name), ranked[:count]


def fit_as_in_paper(
    variants: Mapping[str, Variant], speakers: Sequence[Speaker], line: str | None, seed: int
) -> dict[str, Scorer]:
    """Raw scores against a background heard over the same line: no augmentation and no cohort."""
    rng = np.random.default_rng(seed)
    condition = Condition.draw([line] if line else [], rng)

    def hear(speaker: Speaker) -> list[Speech]:
        takes = list(read_takes(speaker.files, speaker.channel, PAPER_TRAINING_S, PAPER_TRAINING_S))
        wide = [take.speech for take in takes if take.speech.band is Band.WIDE]
        called = [speech_in(condition.apply(take.samples, rng)) for take in takes]
        return wide + [as_band(speech, Band.NARROW) for speech in called]

    speeches = parallel_map(hear, paper_background(speakers), "Reading the background")
    return {name: Scorer(variant.fit(speeches, seed)) for name, variant in variants.items()}


def paper_background(speakers: Sequence[Speaker]) -> list[Speaker]:
    """Those with the most audio, judged by the size of their files."""
    ranked = sorted(speakers, key=lambda each: -sum(path.stat().st_size for path in each.files))
    return ranked[:PAPER_BACKGROUND_SPEAKERS]
