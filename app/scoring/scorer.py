"""The one back end: raw score -> cohort-normalised score -> log-likelihood ratio -> threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from app.arrays import Doubles, Floats
from app.audio.band import as_band
from app.audio.speech import Band, Speech
from app.errors import SetupError
from app.models.protocol import Model
from app.models.registry import digest_of, load_model
from app.scoring.calibration import CALIBRATION_FILE, ENROLMENT_SECONDS, Calibration
from app.scoring.cohort import COHORT_FILE, Cohort, normalise
from app.scoring.measurement import Measurement

# The layout of a voiceprint: the model's vector, the cohort's mean and spread, seconds of speech.
VECTOR = slice(None, -3)
NORM = slice(-3, -1)
SECONDS = -1

_NO_NORM = np.array([0, 1], np.float32)


@dataclass(frozen=True)
class Probe:
    """The tested side of a trial."""

    vector: Floats
    norm: Floats
    seconds: float
    band: Band


class Scores(NamedTuple):
    raw: Floats
    llr: Floats


@dataclass(frozen=True)
class Scorer:
    """A model with its cohort and calibration. `Scorer(model)` passes raw scores through."""

    model: Model
    cohort: Cohort | None = None
    calibration: Calibration = field(default_factory=Calibration.neutral)
    #: Of everything that voiceprints depend on. A new calibration leaves them valid.
    fingerprint: str = ""
    is_narrow_only: bool = False

    @classmethod
    def load(cls, folder: Path) -> "Scorer":
        try:
            model = load_model(folder)
            calibration = Calibration.model_validate_json((folder / CALIBRATION_FILE).read_bytes())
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

    def with_calibration(self, calibration: Calibration) -> "Scorer":
        return replace(self, calibration=calibration)

    def with_stored_calibration(self, json_text: str | None) -> "Scorer":
        """A user's calibration as the database holds it. With None, this scorer's own stands."""
        if json_text is None:
            return self
        return self.with_calibration(Calibration.model_validate_json(json_text))

    def band_for(self, band: Band) -> Band:
        """A model that was fitted to telephone speech alone hears everything in that band."""
        return Band.NARROW if self.is_narrow_only else band

    def measure(self, speech: Speech) -> Measurement:
        speech = as_band(speech, self.band_for(speech.band))
        # Rounded as it will be stored, so that a measurement read back scores the same.
        seconds = float(np.float32(speech.seconds))
        return Measurement(self.model.measure(speech), seconds, speech.band)

    def voiceprint(self, measurement: Measurement) -> Floats:
        return self.voiceprints([measurement])[0]

    def voiceprints(self, measurements: Sequence[Measurement]) -> Floats:
        """One row for each measurement, all of one band; much faster than one at a time."""
        band = measurements[0].band
        vectors = np.stack([self.model.voiceprint(each.statistics, band) for each in measurements])
        if self.cohort:
            norms = self.cohort.voiceprint_norms(vectors, band)
        else:
            norms = np.tile(_NO_NORM, (len(vectors), 1))
        seconds = [each.seconds for each in measurements]
        return np.column_stack([vectors, norms, seconds]).astype(np.float32)

    def probe(self, measurement: Measurement) -> Probe:
        vector = self.model.probe(measurement.statistics, measurement.band)
        norm = self.cohort.probe_norm(vector, measurement.band) if self.cohort else _NO_NORM
        return Probe(vector, norm, measurement.seconds, measurement.band)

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

        It depends on how much speech is behind `voiceprint`, the claimed speaker's or the best
        candidate's. Without one it is the strictest over all lengths of enrolment.
        """
        return float(self.thresholds(probe, false_accept_rate / max(searched, 1), voiceprint).max())

    def thresholds(
        self, probe: Probe, false_accept_rate: float, voiceprints: Floats | None
    ) -> Doubles:
        """The threshold of a single trial against each voiceprint."""
        seconds = _seconds_of(voiceprints)
        return self.calibration.thresholds(probe.band, probe.seconds, seconds, false_accept_rate)

    def false_accept_rate(
        self, probe: Probe, threshold: float, searched: int = 1, voiceprint: Floats | None = None
    ) -> float:
        """The inverse of `threshold`."""
        seconds = _seconds_of(voiceprint)
        rate = self.calibration.highest_rate(probe.band, probe.seconds, seconds, threshold)
        return min(rate * max(searched, 1), 1.0)

    def is_extrapolated(self, false_accept_rate: float, searched: int = 1) -> bool:
        return false_accept_rate / max(searched, 1) < self.calibration.smallest_measured_rate


def _seconds_of(voiceprints: Floats | None) -> ArrayLike:
    return ENROLMENT_SECONDS if voiceprints is None else voiceprints[..., SECONDS]
