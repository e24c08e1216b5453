"""Fits a classical model's background to a corpus, as recorded and as if recorded elsewhere."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from app.audio.band import as_band
from app.audio.recording import speech_in
from app.audio.speech import Band, Speech
from app.errors import SetupError
from app.lab import degrade
from app.lab.conditions import SIMULATED, Condition, Sounds
from app.lab.corpus import Speaker
from app.lab.material import Take, read_takes, spread
from app.lab.parallel import parallel_map
from app.lab.training.cohort import MIN_COHORT_SPEAKERS
from app.models.registry import model_class

_MAX_SPEAKERS = 1200
_MAX_FILES = 8
# Shared out among the speakers. With its copies this is at most 3 GB of samples.
_TOTAL_S = 7200.0
# Two pieces from each speaker show how a voice varies with the words spoken.
_SPEAKER_RANGE_S = (10.0, 60.0)


def fit_classical(
    kind: str,
    folder: Path,
    speakers: Sequence[Speaker],
    parameters: Mapping[str, Any],
    sounds: Sounds = SIMULATED,
    seed: int = 0,
) -> None:
    chosen = spread(speakers, _MAX_SPEAKERS)
    speaker_s = float(np.clip(_TOTAL_S / len(chosen), *_SPEAKER_RANGE_S))

    def read(index: int) -> list[Speech]:
        rng = np.random.default_rng([seed, index])
        speaker = chosen[index]
        takes = read_takes(spread(speaker.files, _MAX_FILES), speaker.channel, speaker_s, speaker_s)
        return [copy for take in takes for copy in augmented(take, rng, sounds)]

    recordings = [each for each in parallel_map(read, range(len(chosen)), "Reading") if each]
    if len(recordings) < MIN_COHORT_SPEAKERS:
        raise SetupError(
            f"Speech was found for {len(recordings)} speakers, and a background needs at least "
            f"{MIN_COHORT_SPEAKERS}. Give a larger corpus."
        )
    cast(Any, model_class(kind)).fit(recordings, folder, parameters, seed)


def augmented(take: Take, rng: np.random.Generator, sounds: Sounds) -> list[Speech]:
    """In each band, the speech as recorded and through another microphone, room and noise."""
    elsewhere = Condition.everyday(rng, sounds).apply(take.samples, rng)
    wide = [each for each in (take.speech, speech_in(elsewhere)) if each.band is Band.WIDE]
    narrow = [take.speech, speech_in(degrade.fixed_line(elsewhere))]
    return [*wide, *(as_band(each, Band.NARROW) for each in narrow)]
