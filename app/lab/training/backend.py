"""Completes a model folder with its cohort and calibration."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from app.audio.speech import Band
from app.errors import SetupError
from app.lab.calibration.fitting import MIN_SPEAKERS, best_for_trials, fit_calibration
from app.lab.calibration.tail import background_tail
from app.lab.conditions import Sounds
from app.lab.corpus import Speaker, read_corpus
from app.lab.material import spread
from app.lab.training.cohort import (
    MIN_COHORT_SPEAKERS,
    choose_members,
    measure_members,
    scorer_with,
)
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
    # Spread over the sexes: thresholds from one and a cohort of the other would fail both.
    suited = [each for each in speakers if each.enrolment and each.probes]
    pool = suited if len(suited) >= count else best_for_trials(speakers, count)
    tested = spread(sorted(pool, key=lambda each: (each.sex or "", each.name)), count)
    names = {each.name for each in tested}
    return [each for each in speakers if each.name not in names], tested


def write_backend(
    folder: Path,
    background: Sequence[Speaker],
    tested: Sequence[Speaker],
    corpus: Path,
    sounds: Sounds,
    seed: int,
) -> Calibration:
    """With no `background` there is no cohort, and the model's own scores are calibrated."""
    scorer, far = Scorer(load_model(folder)), None
    if background:
        members = choose_members(scorer.model, background, seed)
        save_cohort(folder, *measure_members(scorer.model, members, sounds, seed))
        scorer = scorer_with(scorer.model, Cohort.load(scorer.model, folder))
        names = {member.name for member in members}
        far = background_tail(scorer, [each for each in background if each.name not in names])
    calibration, _ = fit_calibration(scorer, tested, corpus, far, sounds, seed)
    is_narrow_only = calibration.bands[Band.WIDE] == scorer.calibration.bands[Band.WIDE]
    calibration = calibration.model_copy(
        update={"has_cohort": bool(background), "is_narrow_only": is_narrow_only}
    )
    if is_narrow_only:
        logger.warning(
            "There is too little wideband speech to fit to, so this model will hear all audio in "
            "the telephone band."
        )
    (folder / CALIBRATION_FILE).write_text(calibration.model_dump_json() + "\n")
    return calibration
