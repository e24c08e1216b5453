"""The one back end: raw score -> cohort-normalised score -> log-likelihood ratio -> threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from app.arrays import Doubles, Floats
from app.audio.assessment import N_SHIFTS, WEIGHTS_PATH, assess
from app.audio.band import as_band
from app.audio.speech import Band, Speech
from app.errors import SetupError
from app.models.protocol import Model
from app.models.registry import digest_of, load_model
from app.scoring.calibration import CALIBRATION_FILE, ENROLMENT_SECONDS, Calibration
from app.scoring.cohort import COHORT_FILE, Cohort, normalise
from app.scoring.outdated import made_safe, shipped_like
from app.scoring.statistics import SufficientStats

# A voiceprint: the model's vector, its degradation, the cohort's mean and spread, and seconds.
VECTOR = slice(None, -3 - N_SHIFTS)
DEGRADATION = slice(-3 - N_SHIFTS, -3)
NORM = slice(-3, -1)
SECONDS = -1

#: Raised whenever a change to the code gives another degradation or cohort normalisation.
REVISION = 1

_NO_NORM = np.array([0, 1], np.float32)


@dataclass(frozen=True)
class Probe:
    """The tested side of a trial."""

    vector: Floats
    norm: Floats
    seconds: float
    band: Band
    degradation: Floats


class Scores(NamedTuple):
    raw: Floats
    llr: Floats


@dataclass(frozen=True)
class Scorer:
    """A model with its cohort and calibration. `Scorer(model)` passes raw scores through."""

    model: Model
    cohort: Cohort | None = None
    calibration: Calibration = field(default_factory=Calibration.neutral)
    #: Names the model's stored statistics, and a user's calibration of it.
    statistics_fingerprint: str = ""
    is_narrow_only: bool = False

    @cached_property
    def fingerprint(self) -> str:
        """Of everything that voiceprints depend on. A new calibration leaves them valid."""
        return digest_of(self.statistics_fingerprint, assessor_fingerprint(), REVISION)

    @classmethod
    def load(cls, folder: Path) -> Scorer:
        try:
            model = load_model(folder)
            calibration = Calibration.model_validate_json((folder / CALIBRATION_FILE).read_bytes())
            if not calibration.covers_shared_conditions:
                calibration = made_safe(calibration, shipped_like(folder))
            cohort = Cohort.load(model, folder) if calibration.has_cohort else None
            is_narrow_only = calibration.is_narrow_only
            fingerprint = digest_of(
                model.fingerprint, cohort and folder / COHORT_FILE, is_narrow_only
            )
            return cls(model, cohort, calibration, fingerprint, is_narrow_only)
        except Exception as error:
            # JSON, NumPy and ONNX Runtime each have errors of their own for a damaged file.
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise SetupError(
                f"The model in {folder} cannot be loaded ({cause}). Make it again with "
                "`voxprint train` or `voxprint models add`, or leave it out of VOXPRINT_MODELS."
            ) from None

    def with_calibration(self, calibration: Calibration) -> Scorer:
        return replace(self, calibration=calibration)

    def with_stored_calibration(self, json_text: str | None) -> Scorer:
        """A user's calibration as the database holds it. With None, this scorer's own stands."""
        if json_text is None:
            return self
        stored = Calibration.model_validate_json(json_text)
        return self.with_calibration(made_safe(stored, self.calibration))

    def band_for(self, band: Band) -> Band:
        """A model that was fitted to telephone speech alone hears everything in that band."""
        return Band.NARROW if self.is_narrow_only else band

    def measure(self, speech: Speech) -> SufficientStats:
        speech = as_band(speech, self.band_for(speech.band))
        # Rounded as it will be stored, so that a measurement read back scores the same.
        seconds = float(np.float32(speech.seconds))
        statistics, degradation = self.model.measure(speech), assess(speech).degradation
        return SufficientStats(statistics, seconds, speech.band, degradation)

    def voiceprint(self, measurement: SufficientStats) -> Floats:
        return self.voiceprints([measurement])[0]

    def voiceprints(self, measurements: Sequence[SufficientStats]) -> Floats:
        """One row for each measurement, all of one band; much faster than one at a time."""
        band = measurements[0].band
        vectors = np.stack([self.model.voiceprint(each.statistics, band) for each in measurements])
        if self.cohort:
            norms = self.cohort.voiceprint_norms(vectors, band)
        else:
            norms = np.tile(_NO_NORM, (len(vectors), 1))
        degradations = [each.degradation for each in measurements]
        seconds = [each.seconds for each in measurements]
        return np.column_stack([vectors, degradations, norms, seconds]).astype(np.float32)

    def probe(self, measurement: SufficientStats) -> Probe:
        vector = self.model.probe(measurement.statistics, measurement.band)
        norm = self.cohort.probe_norm(vector, measurement.band) if self.cohort else _NO_NORM
        return Probe(vector, norm, measurement.seconds, measurement.band, measurement.degradation)

    def score(self, probe: Probe, voiceprints: Floats) -> Scores:
        """Scores (n,) against voiceprints (n, n_dimensions) of the probe's band."""
        raw = self.model.score(probe.vector, voiceprints[:, VECTOR])
        slope, offset = self.calibration.line(probe.band, probe.seconds, voiceprints[:, SECONDS])
        llr = slope * normalise(raw, probe.norm, voiceprints[:, NORM]) + offset
        return Scores(raw, llr.astype(np.float32))

    def threshold(
        self,
        probe: Probe,
        false_accept_rate: float,
        searched: int = 1,
        voiceprint: Floats | None = None,
    ) -> float:
        """The score that a stranger reaches, against any of `searched` speakers, at that rate.

        It depends on the speech behind `voiceprint`, the claimed speaker's or the best
        candidate's. Without one it is the strictest over all lengths of enrolment.
        """
        return float(self.thresholds(probe, false_accept_rate / max(searched, 1), voiceprint).max())

    def thresholds(
        self, probe: Probe, false_accept_rate: float, voiceprints: Floats | None
    ) -> Doubles:
        """The threshold of a single trial against each voiceprint."""
        cell = probe.band, probe.seconds, _seconds_of(voiceprints)
        return self.calibration.thresholds(
            *cell, false_accept_rate, self._exposure(probe, voiceprints)
        )

    def false_accept_rate(
        self, probe: Probe, threshold: float, searched: int = 1, voiceprint: Floats | None = None
    ) -> float:
        """The inverse of `threshold`."""
        cell = probe.band, probe.seconds, _seconds_of(voiceprint)
        rate = self.calibration.highest_rate(*cell, threshold, self._exposure(probe, voiceprint))
        return min(rate * max(searched, 1), 1.0)

    def is_extrapolated(self, false_accept_rate: float, searched: int = 1) -> bool:
        return false_accept_rate / max(searched, 1) < self.calibration.smallest_measured_rate

    def _exposure(self, probe: Probe, voiceprints: Floats | None) -> ArrayLike:
        """How much the probe's conditions could share with each enrolment's.

        It is the product of their degradations, so a clean side keeps it low. An enrolment that
        was never assessed is taken to be like the probe.
        """
        index = self.calibration.bands[probe.band].degradation_index
        own = probe.degradation[index]
        others = own if voiceprints is None else voiceprints[..., DEGRADATION][..., index]
        return own * np.where(np.isnan(others), own, others)


@cache
def assessor_fingerprint() -> str:
    """Names a sample's stored degradation."""
    return digest_of(WEIGHTS_PATH, REVISION)


def _seconds_of(voiceprints: Floats | None) -> ArrayLike:
    return ENROLMENT_SECONDS if voiceprints is None else voiceprints[..., SECONDS]
