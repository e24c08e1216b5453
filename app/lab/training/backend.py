"""Completes a model folder with its cohort and calibration."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.audio.speech import Band
from app.errors import SetupError
from app.lab.calibration.fitting import MIN_SPEAKERS, best_for_trials, fit_calibration
from app.lab.calibration.tail import background_tail
from app.lab.corpus import Speaker, read_corpus
from app.lab.training.cohort import MIN_COHORT_SPEAKERS, choose_members, measure_members
from app.models.registry import load_model
from app.scoring.calibration import CALIBRATION_FILE, Calibration
from app.scoring.cohort import Cohort, save_cohort
from app.scoring.scorer import Scorer

_MAX_SET_ASIDE = 60

logger = logging.getLogger(__name__)


def split_speakers(
    background: Path, corpus: Path | None, channel: int | None = None
) -> tuple[list[Speaker], list[Speaker]]:
    """Speakers to fit a model and cohort to, and different ones to calibrate on.

    Thresholds set on voices that the model or cohort knows would be too lenient for strangers.
    """
    speakers = read_corpus(background, channel)
    if corpus is not None and corpus.resolve() != background.resolve():
        tested = read_corpus(corpus, channel)
        files = {path.resolve() for speaker in tested for path in speaker.files}
        return [each for each in speakers if each.files[0].resolve() not in files], tested
    if len(speakers) < MIN_SPEAKERS + MIN_COHORT_SPEAKERS:
        raise SetupError(
            f"{background} has {len(speakers)} speakers. It needs at least {MIN_SPEAKERS} to set "
            f"thresholds and {MIN_COHORT_SPEAKERS} others for the cohort; 100 or more do better."
        )
    count = int(np.clip(len(speakers) // 2, MIN_SPEAKERS, _MAX_SET_ASIDE))
    tested = best_for_trials(speakers, count)
    names = {each.name for each in tested}
    return [each for each in speakers if each.name not in names], tested


def write_backend(
    folder: Path,
    background: Sequence[Speaker],
    tested: Sequence[Speaker],
    corpus: Path,
    noises: Sequence[Floats],
    seed: int,
) -> Calibration:
    model = load_model(folder)
    members = choose_members(model, background, seed)
    statistics = measure_members(model, members, noises, seed)
    save_cohort(folder, statistics)
    scorer = Scorer(model, Cohort.load(model, folder))
    names = {member.name for member in members}
    far = background_tail(scorer, [each for each in background if each.name not in names])
    calibration, _ = fit_calibration(scorer, tested, corpus, far, noises, seed)
    if calibration.bands[Band.WIDE] == scorer.calibration.bands[Band.WIDE]:
        # Too few speakers have wideband speech to give it thresholds, so the model must not use it.
        save_cohort(folder, {Band.NARROW: statistics[Band.NARROW]})
        logger.warning(
            "There is too little wideband speech to fit to, so this model will hear all audio in "
            "the telephone band."
        )
    (folder / CALIBRATION_FILE).write_text(calibration.model_dump_json() + "\n")
    return calibration
