"""Models so simple that their scores can be worked out by hand."""

import numpy as np

from app.audio.assessment import N_SHIFTS
from app.audio.speech import Band
from app.scoring.calibration import ENROLMENT_SECONDS, PROBE_SECONDS, BandTables, Calibration
from app.scoring.cohort import Cohort
from app.scoring.scorer import Scorer
from app.scoring.statistics import SufficientStats


class Cosine:
    fingerprint = "cosine"
    is_linear = True

    def voiceprint(self, statistics, band):
        return statistics / np.linalg.norm(statistics)

    probe = voiceprint

    def score(self, probe, voiceprints):
        return voiceprints @ probe


class Manhattan(Cosine):
    is_linear = False

    def score(self, probe, voiceprints):
        return -np.abs(voiceprints - probe).sum(axis=1)


def sloping_calibration(exposure_weight=2.0):
    """Every table is linear in the logarithms of both lengths, so interpolation is exact."""
    size = np.add.outer(np.log(PROBE_SECONDS), np.log(ENROLMENT_SECONDS))
    tables = BandTables(
        slope=(1 + 0.1 * size).tolist(),
        offset=(-0.2 * size).tolist(),
        impostor_median=(-1 - 0.1 * size).tolist(),
        impostor_anchor=(2 + 0 * size).tolist(),
        exposure_weight=exposure_weight,
        degradation_index=1,
    )
    return Calibration.neutral().model_copy(update={"bands": dict.fromkeys(Band, tables)})


def toy_scorer(model, rng, n_dimensions=32, cohort_size=60):
    members = rng.standard_normal((cohort_size, n_dimensions), np.float32)
    return Scorer(model, Cohort(model, dict.fromkeys(Band, members)), sloping_calibration())


def measurement(rng, seconds=5.0, n_dimensions=32, band=Band.WIDE):
    degradation = rng.uniform(0, 0.6, N_SHIFTS).astype(np.float32)
    return SufficientStats(
        rng.standard_normal(n_dimensions, np.float32), seconds, band, degradation
    )
