"""What was learnt about a model's scores on labelled speech: the contents of `calibration.json`."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from app.arrays import Doubles
from app.audio.assessment import N_SHIFTS
from app.audio.speech import Band

CALIBRATION_FILE = "calibration.json"

#: Lengths of speech at which the tables are fitted. Between them values are interpolated in log
#: seconds; beyond them the nearest holds.
PROBE_SECONDS = (0.5, 1.0, 2.0, 5.0, 20.0)
ENROLMENT_SECONDS = (1.0, 3.0, 10.0, 60.0)
#: Lengths of one recording at which the limit for mixed voices is fitted.
RECORDING_SECONDS = (3.0, 6.0, 12.0)
#: The false-accept rate at which each cell's impostor scores are measured.
ANCHOR_RATE = 0.01

Table = list[list[float]]  # (probe length, enrolment length)


class Fitted(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class BandTables(Fitted):
    """One band's tables, all in terms of the normalised score z."""

    #: llr = slope * z + offset
    slope: Table
    offset: Table
    #: Half of same-sex impostors pass the first; `ANCHOR_RATE` of them pass the second.
    impostor_median: Table
    impostor_anchor: Table
    #: How many steps from median to anchor a stranger's score gains for each unit of exposure.
    #: Release 0.1.0 fitted none.
    exposure_weight: float | None = None
    #: Which of a recording's degradations foretells that best for this model.
    degradation_index: int = Field(default=0, ge=0, lt=N_SHIFTS)
    #: The steps over the anchor of ordinary audio that shared conditions need even so. The two
    #: tables above already include them.
    shared_margin: float = 0.0


class Tail(Fitted):
    """The shape of the impostors' distribution, shared by all cells.

    A share `rates[i]` (falling) of impostors lie beyond `distances[i]` (rising), in units that put
    their median at 0 and their anchor at 1.
    """

    rates: list[float]
    distances: list[float]

    def distance_at(self, rate: float) -> float:
        return float(np.interp(-math.log(rate), -np.log(self.rates), self.distances))

    def rate_at(self, distance: float) -> float:
        return math.exp(np.interp(distance, self.distances, np.log(self.rates)))


class Consistency(Fitted):
    """Log-likelihood ratios that two stretches of one person's speech rarely fall below."""

    within_recording: list[float]  # at each of `RECORDING_SECONDS`
    between_recordings: float
    new_sample: float


class ErrorRates(Fitted):
    """Fractions, measured on speakers left out of the fit. Keys are the rates asked for."""

    condition: str
    seconds: float
    eer: float
    miss: dict[str, float]
    false_accept: dict[str, float]


class Calibration(Fitted):
    corpus: str
    speakers: int
    bands: dict[Band, BandTables]
    tail: Tail
    #: The corpus had too few pairs of speakers to show a rate below this.
    smallest_measured_rate: float
    consistency: Consistency
    error_rates: list[ErrorRates] = []
    #: Whether the scores were normalised by the folder's cohort.
    has_cohort: bool = True
    #: There was too little wideband speech to fit to, so all audio is heard as by telephone.
    is_narrow_only: bool = False
    #: It was fitted without shared conditions, and borrows its allowance for them.
    is_outdated: bool = False

    @property
    def covers_shared_conditions(self) -> bool:
        return all(tables.exposure_weight is not None for tables in self.bands.values())

    def line(
        self, band: Band, probe_seconds: float, enrolment_seconds: ArrayLike
    ) -> tuple[Doubles, Doubles]:
        """Slope and offset from z to the log-likelihood ratio, for each enrolment length."""
        tables = self.bands[band]
        return _look_up((tables.slope, tables.offset), probe_seconds, enrolment_seconds)

    def thresholds(
        self,
        band: Band,
        probe_seconds: float,
        enrolment_seconds: ArrayLike,
        rate: float,
        exposure: ArrayLike = 0,
    ) -> Doubles:
        """The log-likelihood ratio that a share `rate` of same-sex impostors reach."""
        median, step = self._impostors(band, probe_seconds, enrolment_seconds, exposure)
        return median + step * self.tail.distance_at(rate)

    def highest_rate(
        self,
        band: Band,
        probe_seconds: float,
        enrolment_seconds: ArrayLike,
        threshold: float,
        exposure: ArrayLike = 0,
    ) -> float:
        """The share of impostors who reach `threshold`, at the worst of the enrolment lengths."""
        median, step = self._impostors(band, probe_seconds, enrolment_seconds, exposure)
        return self.tail.rate_at(float(np.min((threshold - median) / step)))

    def _impostors(
        self, band: Band, probe_seconds: float, enrolment_seconds: ArrayLike, exposure: ArrayLike
    ) -> tuple[Doubles, Doubles]:
        """The impostors' median log-likelihood ratio, and the step from it to their anchor."""
        tables = self.bands[band]
        slope, offset = self.line(band, probe_seconds, enrolment_seconds)
        median, anchor = _look_up(
            (tables.impostor_median, tables.impostor_anchor), probe_seconds, enrolment_seconds
        )
        step = slope * (anchor - median)
        shared = step * (tables.exposure_weight or 0) * np.asarray(exposure)
        return slope * median + offset + shared, step

    @classmethod
    def neutral(cls) -> Calibration:
        """Leaves scores as they are, and takes impostors' to be standard normal."""

        def table(value: float) -> Table:
            return [[value] * len(ENROLMENT_SECONDS)] * len(PROBE_SECONDS)

        anchor = -NormalDist().inv_cdf(ANCHOR_RATE)
        tables = BandTables(
            slope=table(1),
            offset=table(0),
            impostor_median=table(0),
            impostor_anchor=table(anchor),
            exposure_weight=0,
        )
        rates = [0.999, 0.9, 0.5, *(10.0**-power for power in range(1, 16))]
        return cls(
            corpus="none",
            speakers=0,
            bands=dict.fromkeys(Band, tables),
            tail=Tail(rates=rates, distances=[-NormalDist().inv_cdf(r) / anchor for r in rates]),
            smallest_measured_rate=1,
            consistency=Consistency(
                within_recording=[0] * len(RECORDING_SECONDS), between_recordings=0, new_sample=0
            ),
        )


_LOG_PROBE_SECONDS = np.log(PROBE_SECONDS)
_LOG_ENROLMENT_SECONDS = np.log(ENROLMENT_SECONDS)


def _look_up(
    tables: tuple[Table, Table], probe_seconds: float, enrolment_seconds: ArrayLike
) -> tuple[Doubles, Doubles]:
    rows = np.arange(len(PROBE_SECONDS))
    position = np.interp(math.log(probe_seconds), _LOG_PROBE_SECONDS, rows)
    first, second = np.maximum(1 - np.abs(rows - position), 0) @ np.array(tables)
    log_seconds = np.log(np.atleast_1d(enrolment_seconds))
    return (
        np.interp(log_seconds, _LOG_ENROLMENT_SECONDS, first),
        np.interp(log_seconds, _LOG_ENROLMENT_SECONDS, second),
    )
