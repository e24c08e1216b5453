"""Fits the limits of the enrolment checks to how low honest speech scores."""

from collections.abc import Sequence

import numpy as np

from app.arrays import Doubles
from app.audio.speech import Speech
from app.lab.calibration.tables import Trials
from app.lab.calibration.trials import SETTINGS
from app.lab.material import excerpt, spread
from app.lab.parallel import parallel_map
from app.scoring.calibration import (
    ENROLMENT_SECONDS,
    PROBE_SECONDS,
    RECORDING_SECONDS,
    Calibration,
    Consistency,
)
from app.scoring.consistency import divide
from app.scoring.scorer import Scorer

# The shares of the corpus's honest speech that each limit may refuse.
_WITHIN_RECORDING = 0.004
_BETWEEN_RECORDINGS = 0.025
_NEW_SAMPLE = 0.015

_RECORDINGS_RANGE = (20, 240)
_LEAST_SAMPLE_S = 2.0


def fit_consistency(scorer: Scorer, trials: Trials, recordings: Sequence[Speech]) -> Consistency:
    """A length that too few recordings reach takes the limit of the next shorter one."""
    honest = _honest_llrs(scorer.calibration, trials)
    between, new_sample = np.quantile(honest, [_BETWEEN_RECORDINGS, _NEW_SAMPLE]).round(3)
    within = [float(between)]
    for seconds in RECORDING_SECONDS:
        reaching = [each for each in recordings if each.seconds >= seconds]
        is_enough = len(reaching) >= _RECORDINGS_RANGE[0]
        within.append(_within_limit(scorer, reaching, seconds) if is_enough else within[-1])
    return Consistency(
        within_recording=within[1:], between_recordings=between, new_sample=new_sample
    )


def _within_limit(scorer: Scorer, recordings: Sequence[Speech], seconds: float) -> float:
    def least_alike(speech: Speech) -> float:
        return min(each.llr for each in divide(scorer, [excerpt(speech, 0, seconds)]))

    llrs = parallel_map(least_alike, spread(recordings, _RECORDINGS_RANGE[1]), "Dividing speech")
    return round(float(np.quantile(llrs, _WITHIN_RECORDING)), 3)


def _honest_llrs(calibration: Calibration, trials: Trials) -> Doubles:
    """The target trials with enough speech on both sides to be enrolment samples."""
    rows = trials.rows[trials.is_target]
    probe_s = np.take(PROBE_SECONDS, rows["probe_length"])
    enrolment_s = np.take(ENROLMENT_SECONDS, rows["enrolment_length"])
    tables = [calibration.bands[setting.band] for setting in SETTINGS]
    cell = rows["setting"], rows["probe_length"], rows["enrolment_length"]
    slopes, offsets = np.array([[each.slope, each.offset] for each in tables]).swapaxes(0, 1)
    # The first setting that the corpus has is the one closest to the audio as recorded.
    is_kept = (rows["setting"] == rows["setting"].min()) & (
        np.minimum(probe_s, enrolment_s) >= _LEAST_SAMPLE_S
    )
    return (slopes[cell] * rows["z"] + offsets[cell])[is_kept]
