"""Adaptive symmetric score normalisation (adaptive S-norm).

Each side of a trial is scored against a cohort of other speakers. The trial's score is then
expressed in standard deviations above that side's closest cohort members, and the two results are
averaged. A voice or microphone that resembles everybody's loses its advantage.

A recording that is unlike every member has a small spread, which would inflate its scores. So no
spread counts as less than the members' own typical one.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from app.arrays import Floats
from app.audio.speech import Band
from app.models.protocol import Model

COHORT_FILE = "cohort.npz"

_CLOSEST_SHARE = 0.15
_MIN_CLOSEST = 40
_MIN_SPREAD = 1e-6
_N_TYPICAL = 24


class Cohort:
    """Other speakers, as the model's statistics (n_members, n_statistics) in each band.

    The `n_own` closest members are passed over. They may be the speaker's own, if a user trains on
    people whom they then enrol, and against them the speaker would never stand out.
    """

    def __init__(self, model: Model, statistics: Mapping[Band, Floats], n_own: int = 0) -> None:
        self._model, self._n_own = model, n_own
        self.bands = tuple(statistics)
        self._voiceprints = {
            band: np.stack([model.voiceprint(row, band) for row in rows])
            for band, rows in statistics.items()
        }
        # Most models treat both sides alike, and then one copy will do.
        self._probes = dict(self._voiceprints)
        for band, rows in statistics.items():
            if not np.array_equal(model.probe(rows[0], band), self._voiceprints[band][0]):
                self._probes[band] = np.stack([model.probe(row, band) for row in rows])
        self._least_spread = dict.fromkeys(self.bands, _MIN_SPREAD)
        for band, probes in self._probes.items():
            sample = probes[:: len(probes) // _N_TYPICAL + 1]
            scores = np.array([model.score(probe, self._voiceprints[band]) for probe in sample])
            spreads = self._closest_norm(scores, band, max(n_own, 1))[:, 1]
            self._least_spread[band] = float(np.median(spreads))

    @classmethod
    def load(cls, model: Model, folder: Path) -> Cohort:
        with np.load(folder / COHORT_FILE) as saved:
            statistics = {band: saved[band] * saved["step"] for band in Band if band in saved}
            return cls(model, statistics, int(saved["n_own"]))

    def probe_norm(self, probe: Floats, band: Band) -> Floats:
        """Mean and spread (2,) of a probe's scores against its closest members."""
        return self._closest_norm(
            self._model.score(probe, self._voiceprints[band]), band, self._n_own
        )

    def voiceprint_norms(self, voiceprints: Floats, band: Band) -> Floats:
        """Mean and spread (n, 2) of the closest members' scores against each voiceprint."""
        probes = self._probes[band]
        if self._model.is_linear:
            scores = voiceprints @ probes.T
        else:
            scores = np.stack([self._model.score(row, voiceprints) for row in probes], 1)
        return self._closest_norm(scores, band, self._n_own)

    def _closest_norm(self, scores: Floats, band: Band, n_own: int) -> Floats:
        n_members = scores.shape[-1]
        n_closest = max(_MIN_CLOSEST, round(n_members * _CLOSEST_SHARE))
        closest = np.sort(scores)[..., : n_members - n_own][..., -n_closest:]
        spread = np.maximum(closest.std(-1), self._least_spread[band])
        return np.stack([closest.mean(-1), spread], -1)


def save_cohort(folder: Path, statistics: Mapping[Band, Floats], n_own: int) -> None:
    """In half precision, which halves the package, scaled so that nothing overflows."""
    step = np.array([max(np.abs(rows).max() for rows in statistics.values()) / 2**15], np.float32)
    scaled: dict[str, Any] = {
        band.value: (rows / step).astype(np.float16) for band, rows in statistics.items()
    }
    np.savez(folder / COHORT_FILE, **scaled, step=step, n_own=n_own)


def normalise(raw: Floats, probe_norm: Floats, voiceprint_norms: Floats) -> Floats:
    """z = ((s - mean_p) / spread_p + (s - mean_v) / spread_v) / 2, for raw scores s (n,)."""
    by_probe = (raw - probe_norm[0]) / probe_norm[1]
    by_voiceprint = (raw - voiceprint_norms[:, 0]) / voiceprint_norms[:, 1]
    return (by_probe + by_voiceprint) / 2
