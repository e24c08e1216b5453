"""Calibrates a scorer on a labelled corpus."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from app.arrays import Flags
from app.errors import SetupError
from app.lab.calibration.allowance import fit_allowances
from app.lab.calibration.check import cross_validate, cross_validate_shared
from app.lab.calibration.consistency import fit_consistency
from app.lab.calibration.shared import record_panels
from app.lab.calibration.tables import Allowances, Trials, fit_tables
from app.lab.calibration.trials import SETTINGS, Measured, measure_speakers, score_trials
from app.lab.conditions import SIMULATED, Sounds
from app.lab.corpus import Speaker
from app.scoring.calibration import ANCHOR_RATE, Calibration, Tail
from app.scoring.scorer import Scorer

MIN_SPEAKERS = 20
MAX_SPEAKERS = 150


def fit_calibration(
    scorer: Scorer,
    speakers: Sequence[Speaker],
    corpus: Path,
    far: Tail | None,
    sounds: Sounds = SIMULATED,
    seed: int = 0,
) -> tuple[Calibration, Trials]:
    """Fit to `speakers`, none of whom may be in the scorer's cohort or training data.

    `far` gives the tail beyond what they can show. A band that too few of them have keeps the
    scorer's tables.
    """
    require_speakers(sum(bool(each.enrolment) for each in speakers), "have a file to enrol")
    measured = measure_speakers(scorer, best_for_trials(speakers, MAX_SPEAKERS), sounds, seed)
    is_usable = _usable_settings(measured)
    panels = record_panels(scorer, measured, sounds, seed)
    allowances = fit_allowances(panels)
    trials = trials_of(scorer, measured, allowances)
    trials = trials.select(is_usable[trials.rows["setting"]])
    fitted = fit_tables(trials, scorer.calibration, far, allowances)
    recordings = [speech for each in measured for speech in each.recordings]
    findings = {
        "corpus": corpus.resolve().name.encode(errors="replace").decode(),
        "speakers": len(np.union1d(trials.rows["prober"], trials.rows["enrolled"])),
        "consistency": fit_consistency(scorer.with_calibration(fitted), trials, recordings),
        "error_rates": cross_validate(trials, scorer.calibration, far, allowances)
        + cross_validate_shared(panels, fitted.tail),
        "is_outdated": False,
    }
    return Calibration.model_validate(dict(fitted) | findings), trials


def trials_of(scorer: Scorer, measured: Sequence[Measured], allowances: Allowances) -> Trials:
    indices = {band: allowance.degradation_index for band, allowance in allowances.items()}
    rows = score_trials(scorer, measured, indices)
    return Trials(rows, np.array([each.sex or "" for each in measured]))


def best_for_trials(speakers: Sequence[Speaker], count: int) -> list[Speaker]:
    """Those with two sessions first, then those with the most audio."""

    def merit(speaker: Speaker) -> tuple[bool, bool, int]:
        size = sum(path.stat().st_size for path in speaker.files[:20])
        return bool(speaker.enrolment and speaker.probes), bool(speaker.enrolment), size

    return sorted(sorted(speakers, key=merit)[-count:], key=lambda speaker: speaker.name)


def require_speakers(count: int, having: str) -> None:
    if count < MIN_SPEAKERS:
        raise SetupError(
            f"{count} of the corpus's speakers {having}, too few to show a false-accept rate of "
            f"{ANCHOR_RATE:.0%}. Give at least {MIN_SPEAKERS}, and better 50 or more, each "
            "recorded on two occasions."
        )


def _usable_settings(measured: Sequence[Measured]) -> Flags:
    """The settings under which enough speakers both enrol and test."""
    counts = [
        sum(bool(each.enrolments[setting] and each.probes[setting]) for each in measured)
        for setting in range(len(SETTINGS))
    ]
    require_speakers(max(counts), "have speech both to enrol and to test")
    return np.array(counts) >= MIN_SPEAKERS
