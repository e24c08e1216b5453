"""Records panels of speakers in one condition each, where strangers sound most alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, product

import numpy as np

from app.arrays import Floats
from app.audio.band import as_band
from app.audio.recording import speech_in
from app.audio.speech import Band, Speech, shared_band
from app.lab.calibration.trials import Measured
from app.lab.conditions import KINDS, LINES, Condition, Sounds
from app.lab.parallel import parallel_map
from app.scoring.calibration import Calibration
from app.scoring.scorer import Scorer

SNR_DB = 10.0
PANEL_SIZE = 20
AS_RECORDED = "as recorded"
_LEAST_PANEL_SIZE = 6
_PANELS_RANGE = (24, 160)
# The members of these two kinds differ most from one another, so they are drawn most often.
_KINDS = (*(kind for kind in KINDS if kind not in LINES), "noise", "microphone", "microphone")


@dataclass(frozen=True)
class Pool:
    """Speakers of one sex, or of none that is known, from one half of a corpus."""

    half: int
    sex: str | None
    speakers: list[Measured]


@dataclass(frozen=True)
class Panel:
    """Each member's probe against each one's enrolment, as `z` (n, n)."""

    kind: str
    band: Band
    pool: Pool
    z: Floats
    #: (n, N_SHIFTS) each.
    probe_degradations: Floats
    enrolment_degradations: Floats

    def scores(self, weight: float = 0.0, index: int = 0) -> tuple[Floats, Floats]:
        """Targets and impostors, less `weight` times the product of one of the degradations."""
        exposure = np.outer(
            self.probe_degradations[:, index], self.enrolment_degradations[:, index]
        )
        z = self.z - weight * exposure
        return np.diag(z), z[~np.eye(len(z), dtype=bool)]


@dataclass(frozen=True)
class Session:
    """A panel to be recorded. `band` is the widest that it may have."""

    kind: str
    band: Band
    pool: Pool
    condition: Condition


def record_panels(
    scorer: Scorer, speakers: Sequence[Measured], sounds: Sounds, seed: int
) -> list[Panel]:
    sessions = plan_sessions(speakers, sounds, seed)

    def record(index: int) -> Panel:
        session = replace(sessions[index], band=scorer.band_for(sessions[index].band))
        return score_panel(
            scorer, session, record_sides(session, np.random.default_rng([seed, index]))
        )

    return parallel_map(record, range(len(sessions)), "Measuring shared conditions")


def plan_sessions(speakers: Sequence[Measured], sounds: Sounds, seed: int) -> list[Session]:
    """Each kind of condition in turn, a third of the time by telephone. More speakers get more."""
    pools, rng = pools_of(speakers), np.random.default_rng(seed)
    sessions = [
        Session(AS_RECORDED, band, pool, Condition()) for pool, band in product(pools, Band)
    ]
    wide, narrow, lines = cycle(_KINDS), cycle([*_KINDS, *LINES]), cycle(("fixed", "cellular"))
    for index in range(int(np.clip(len(speakers) ** 2 // 36, *_PANELS_RANGE)) if pools else 0):
        band, kind = (Band.WIDE, next(wide)) if index % 3 else (Band.NARROW, next(narrow))
        kinds = [kind] if band is Band.WIDE or kind in LINES else [kind, next(lines)]
        condition = Condition.draw(kinds, rng, sounds, SNR_DB)
        sessions.append(Session(kind, band, pools[rng.integers(len(pools))], condition))
    return sessions


def pools_of(speakers: Sequence[Measured]) -> list[Pool]:
    """A sex with too few speakers for two pools joins those whose sex is unknown."""
    usable = [each for each in speakers if each.sides]
    sexes = [each.sex for each in usable]
    sexes = [sex if sexes.count(sex) >= 2 * _LEAST_PANEL_SIZE else None for sex in sexes]
    pools = [
        Pool(half, sex, [s for s, own in zip(usable, sexes, strict=True) if own == sex][half::2])
        for sex in dict.fromkeys(sexes)
        for half in (0, 1)
    ]
    return [pool for pool in pools if len(pool.speakers) >= _LEAST_PANEL_SIZE]


def record_sides(session: Session, rng: np.random.Generator) -> list[list[Speech]]:
    """Enrolment and probe of some of the pool, in the band that most are heard in."""

    def record(side: Speech) -> Speech:
        speech = speech_in(session.condition.apply(side.samples, rng))
        return as_band(speech, shared_band([speech.band, side.band, session.band]))

    chosen = rng.permutation(len(session.pool.speakers))[:PANEL_SIZE]
    heard = [list(map(record, session.pool.speakers[index].sides)) for index in chosen]
    wide = [pair for pair in heard if all(side.band is Band.WIDE for side in pair)]
    if len(wide) >= max(len(heard) / 2, _LEAST_PANEL_SIZE):
        return wide
    return [[as_band(side, Band.NARROW) for side in pair] for pair in heard]


def score_panel(scorer: Scorer, session: Session, sides: Sequence[Sequence[Speech]]) -> Panel:
    scorer = scorer.with_calibration(Calibration.neutral())
    enrolments, probes = ([scorer.measure(pair[side]) for pair in sides] for side in (0, 1))
    voiceprints = scorer.voiceprints(enrolments)
    z = np.array([scorer.score(scorer.probe(each), voiceprints).llr for each in probes])
    degradations = (np.array([each.degradation for each in side]) for side in (probes, enrolments))
    return Panel(session.kind, probes[0].band, session.pool, z, *degradations)
