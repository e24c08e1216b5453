"""The rule that keeps both sides of a trial in one band.

A wide sample is measured in both bands and a narrow one in its own. A trial is wide when both
sides have the wide band, and otherwise narrow on both sides.
"""

from collections.abc import Collection, Iterable, Mapping

from app.audio.assessment import assess
from app.audio.band import as_band
from app.audio.speech import Band, Speech
from app.scoring.scorer import Scorer
from app.scoring.statistics import SufficientStats


def measure_bands(scorer: Scorer, speech: Speech) -> dict[Band, SufficientStats]:
    bands = _bands_within(scorer.band_for(speech.band))
    return {band: scorer.measure(as_band(speech, band)) for band in bands}


def assess_bands(speech: Speech) -> dict[Band, SufficientStats]:
    """The speech's degradation, in the form in which a model's statistics are stored."""
    return {
        band: SufficientStats(assess(as_band(speech, band)).degradation, speech.seconds, band)
        for band in _bands_within(speech.band)
    }


def merge(samples: Iterable[Mapping[Band, SufficientStats]]) -> dict[Band, SufficientStats]:
    """In each band, the sum over the samples that have it."""
    totals: dict[Band, SufficientStats] = {}
    for sample in samples:
        for band, measurement in sample.items():
            totals[band] = totals[band] + measurement if band in totals else measurement
    return totals


def trial_band(probe_band: Band, enrolled_bands: Collection[Band]) -> Band:
    return probe_band if probe_band in enrolled_bands else Band.NARROW


def _bands_within(band: Band) -> list[Band]:
    return list(Band) if band is Band.WIDE else [Band.NARROW]
