"""Scores a corpus at every length, band and condition that a calibration has to cover."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import add

import numpy as np

from app.audio.band import as_band, joined
from app.audio.recording import speech_in
from app.audio.speech import Band, Speech
from app.lab.conditions import Condition, Sounds
from app.lab.corpus import Speaker
from app.lab.material import Take, excerpt, read_takes, spread
from app.lab.parallel import parallel_map
from app.scoring.calibration import ENROLMENT_SECONDS, PROBE_SECONDS, RECORDING_SECONDS, Calibration
from app.scoring.scorer import DEGRADATION, Scorer
from app.scoring.statistics import SufficientStats

_NOISE_SNR_DB = 10.0
_MAX_PROBE_FILES = 8
_PROBE_TOTAL_S = 80.0
# Short lengths are cut twice from a recording: they vary most and cost least.
_MAX_TWICE_CUT_S = 5.0


@dataclass(frozen=True)
class Setting:
    """The band of a trial, and the kinds of condition that its probe is recorded in."""

    name: str
    band: Band
    kinds: tuple[str, ...] = ()
    #: The enrolment goes through the line too. A recording that is narrow has had a line of its
    #: own, and is left out.
    is_shared_line: bool = False


SETTINGS = (
    Setting("wideband", Band.WIDE),
    Setting("noise", Band.WIDE, ("noise",)),
    Setting("telephone", Band.NARROW, ("fixed",)),
    # Strangers who are both heard through one speech codec sound more alike.
    Setting("mobile", Band.NARROW, ("cellular",), is_shared_line=True),
)
#: The speech that a speaker enrols and tests with in a shared condition.
SHARED_ENROLMENT_S, SHARED_PROBE_S = 10.0, 5.0

#: `setting` and the lengths index `SETTINGS`, `PROBE_SECONDS` and `ENROLMENT_SECONDS`; `prober`
#: and `enrolled` index the speakers. `z` is the cohort-normalised score.
TRIAL = np.dtype(
    [
        ("setting", np.int8),
        ("probe_length", np.int8),
        ("enrolment_length", np.int8),
        ("prober", np.int16),
        ("enrolled", np.int16),
        ("z", np.float32),
        ("exposure", np.float32),
    ]
)

Cuts = list[tuple[int, SufficientStats]]  # (index of the length, measurement)


@dataclass(frozen=True)
class Measured:
    """One speaker: each side's cuts under each of `SETTINGS`, and the start of each recording."""

    sex: str | None
    enrolments: list[Cuts]
    probes: list[Cuts]
    recordings: list[Speech]
    #: What they enrol and test with in a shared condition; nothing if they have one recording.
    sides: list[Speech]


def measure_speakers(
    scorer: Scorer, speakers: Sequence[Speaker], sounds: Sounds, seed: int
) -> list[Measured]:
    def measure(index: int) -> Measured:
        return _measure(scorer, speakers[index], sounds, np.random.default_rng([seed, index]))

    return parallel_map(measure, range(len(speakers)), "Measuring trials")


def score_trials(
    scorer: Scorer, speakers: Sequence[Measured], degradation_indices: Mapping[Band, int]
) -> np.ndarray:
    """Every probe against every enrolment under the same setting, as an array of `TRIAL`."""
    scorer = scorer.with_calibration(Calibration.neutral())

    def score(setting: int) -> np.ndarray:
        enrolments = [(n, *cut) for n, s in enumerate(speakers) for cut in s.enrolments[setting]]
        probes = [(n, *cut) for n, s in enumerate(speakers) for cut in s.probes[setting]]
        trials = np.zeros((len(probes), len(enrolments)), TRIAL)
        if trials.size:
            trials["enrolled"], trials["enrolment_length"], enrolled = zip(*enrolments, strict=True)
            voiceprints = scorer.voiceprints(enrolled)
            index = degradation_indices.get(SETTINGS[setting].band, 0)
            for row, (prober, length, measurement) in zip(trials, probes, strict=True):
                row["setting"], row["prober"], row["probe_length"] = setting, prober, length
                probe = scorer.probe(measurement)
                row["z"] = scorer.score(probe, voiceprints).llr
                row["exposure"] = probe.degradation[index] * voiceprints[:, DEGRADATION][:, index]
        return trials.ravel()

    return np.concatenate(parallel_map(score, range(len(SETTINGS)), "Scoring trials"))


def _measure(
    scorer: Scorer, speaker: Speaker, sounds: Sounds, rng: np.random.Generator
) -> Measured:
    enrolment, probes = read_sessions(speaker)

    def record(take: Take, kinds: Sequence[str]) -> Speech:
        return speech_in(Condition.draw(kinds, rng, sounds, _NOISE_SNR_DB).apply(take.samples, rng))

    def hear(takes: Sequence[Take], setting: Setting) -> list[Speech]:
        band = setting.band
        if scorer.band_for(band) is not band:
            return []
        needs_wide = band is Band.WIDE or setting.is_shared_line
        takes = [take for take in takes if take.speech.band is Band.WIDE or not needs_wide]
        heard = [record(take, setting.kinds) if setting.kinds else take.speech for take in takes]
        return [as_band(each, band) for each in heard if band is Band.NARROW or each.band is band]

    @cache
    def enrolled(setting: Setting) -> Cuts:
        return _cut(scorer, hear(enrolment, setting), ENROLMENT_SECONDS)

    return Measured(
        speaker.sex,
        [enrolled(s if s.is_shared_line else Setting("as recorded", s.band)) for s in SETTINGS],
        [
            [cut for one in hear(probes, s) for cut in _cut(scorer, [one], PROBE_SECONDS)]
            for s in SETTINGS
        ],
        [excerpt(take.speech, 0, RECORDING_SECONDS[-1]) for take in [*enrolment, *probes]],
        sides_of(enrolment, probes),
    )


def sides_of(enrolment: Sequence[Take], probes: Sequence[Take]) -> list[Speech]:
    """For a shared condition, in which a stranger's first probe enrols."""
    if not enrolment:
        enrolment, probes = probes[:1], probes[1:]
    wanted = ((enrolment, SHARED_ENROLMENT_S), (probes, SHARED_PROBE_S))
    return [
        excerpt(joined([take.speech for take in takes]), 0, seconds)
        for takes, seconds in (wanted if enrolment and probes else ())
    ]


def read_sessions(speaker: Speaker) -> tuple[list[Take], list[Take]]:
    """What enrols and what tests. A speaker with a single session gives half of it to each."""
    longest_s = ENROLMENT_SECONDS[-1]
    enrolment = list(read_takes(speaker.enrolment, speaker.channel, longest_s, longest_s))
    paths = spread(speaker.probes, _MAX_PROBE_FILES)
    probes = list(read_takes(paths, speaker.channel, PROBE_SECONDS[-1], _PROBE_TOTAL_S))
    if probes or not enrolment:
        return enrolment, probes
    if len(enrolment) == 1:
        halves = np.array_split(enrolment[0].samples, 2)
        enrolment = [Take(half, speech_in(half)) for half in halves]
    middle = len(enrolment) // 2
    return enrolment[:middle], enrolment[middle:][:_MAX_PROBE_FILES]


def _cut(scorer: Scorer, speeches: Sequence[Speech], lengths_s: Sequence[float]) -> Cuts:
    """Measure each length from the start, and short ones from the middle too.

    Speech that is too short for a length stands in for it whole.
    """
    if not speeches:
        return []
    speech = joined(speeches)
    cuts, whole = [], None
    for index, seconds in enumerate(lengths_s):
        if seconds >= speech.seconds:
            whole = whole or reduce(add, map(scorer.measure, speeches))
            cuts.append((index, whole))
            continue
        is_cut_twice = seconds <= min(_MAX_TWICE_CUT_S, speech.seconds / 2)
        for start_s in (0, speech.seconds / 2) if is_cut_twice else (0,):
            cuts.append((index, scorer.measure(excerpt(speech, start_s, seconds))))
    return cuts
