"""Scores a plan's trials with the service's own scorers.

Each file is decoded once, and its speech found once per scenario, for all the models together.
Only voiceprints and scores are kept, so memory does not follow the amount of audio.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product, tee
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.audio.speech import Band, Speech
from app.errors import SetupError
from app.lab.conditions import SIMULATED, Sounds
from app.lab.evaluation.clips import Clip, extract_enrolment, extract_probe, place_of, probe_parts
from app.lab.evaluation.plan import Enrolment, Plan, ProbeFile
from app.lab.evaluation.scenario import Place, Scenario
from app.lab.material import read_voice
from app.lab.parallel import parallel_map
from app.scoring.bands import measure_bands, merge
from app.scoring.scorer import Scorer
from app.scoring.trial import Policy, ProbeScorer
from app.settings import Settings

#: `enrolment` and `clip` are indices. `threshold` is the service's, on the scale of `llr`.
#: `is_refused`: the service would give an error for one of the two sides, and so no score.
TRIAL = np.dtype(
    [
        ("enrolment", np.int32),
        ("clip", np.int32),
        ("is_target", bool),
        ("is_narrow", bool),
        ("raw", np.float32),
        ("llr", np.float32),
        ("threshold", np.float32),
        ("is_refused", bool),
    ]
)
Voiceprints = dict[Band, Floats]


def is_refused(clip: Clip, settings: Settings) -> bool:
    return round(clip.speech_s, 3) < settings.min_verify_seconds


def ranking_scores(rows: np.ndarray) -> Floats:
    """The trials' scores, with a refusal below all of them: for the speaker it is a miss."""
    return np.where(rows["is_refused"], -np.inf, rows["llr"])


@dataclass(frozen=True)
class Trials:
    """One model under one scenario. `rows` is an array of `TRIAL`, in the order of `clips`."""

    enrolments: Sequence[Enrolment]
    clips: Sequence[Clip]
    rows: np.ndarray
    identifies: bool
    #: The corpus that scores were calibrated on. With None, `llr` only ranks trials.
    calibration: str | None


@dataclass
class Experiment:
    """Models and scenarios to try. Files that cannot be read are left out, into `unreadable`."""

    scorers: Mapping[str, Scorer]
    scenarios: Sequence[Scenario]
    settings: Settings
    sounds: Sounds = SIMULATED
    seed: int = 0
    channel: int | None = None
    unreadable: set[Path] = field(default_factory=set)
    #: Those that the service would refuse, by name and place.
    refused_enrolments: set[tuple[str, Place]] = field(default_factory=set)

    def run(self, plan: Plan) -> dict[tuple[str, Scenario], Trials]:
        built = parallel_map(self._enrol, plan.enrolments, "Enrolling")
        enrolments = [each for each, prints in zip(plan.enrolments, built, strict=True) if prints]
        gallery = _Gallery(enrolments, [prints for prints in built if prints])
        tested = parallel_map(lambda file: self._test(file, gallery), plan.probes, "Testing")
        results = {}
        for key in product(self.scorers, self.scenarios):
            scored = [pair for each in tested for pair in each.get(key, [])]
            calibration = self.scorers[key[0]].calibration
            results[key] = Trials(
                enrolments,
                [clip for clip, _ in scored],
                self._joined([rows for _, rows in scored]),
                plan.identifies,
                calibration.corpus if calibration.speakers else None,
            )
        return results

    def _read(self, paths: Sequence[Path]) -> Iterator[Floats]:
        for path in paths:
            if (samples := read_voice(path, self.channel)) is None:
                self.unreadable.add(path)
            else:
                yield samples

    def _enrol(self, enrolment: Enrolment) -> dict[tuple[str, Place], Voiceprints]:
        """Empty if none of the files is readable."""
        places = {place for scenario in self.scenarios for place in scenario.places}
        prints, settings = {}, self.settings
        copies = tee(self._read(enrolment.files), len(places))
        for place, recordings in zip(places, copies, strict=True):
            recorded = (
                place.record(samples, self.sounds, self.seed, f"{enrolment.name}#{number}")
                for number, samples in enumerate(recordings)
            )
            if not (heard := extract_enrolment(recorded, settings.max_enrol_seconds)):
                return {}
            if sum(found_s for _, found_s in heard) < settings.min_enrol_seconds:
                self.refused_enrolments.add((enrolment.name, place))
            speeches = [speech for speech, found_s in heard if found_s] or [heard[0][0]]
            for name, scorer in self.scorers.items():
                merged = merge(measure_bands(scorer, speech) for speech in speeches)
                prints[name, place] = {band: scorer.voiceprint(merged[band]) for band in merged}
        return prints

    def _test(
        self, file: ProbeFile, gallery: _Gallery
    ) -> dict[tuple[str, Scenario], list[tuple[Clip, np.ndarray]]]:
        recordings, claims = list(self._read([file.path, *file.sequel])), gallery.claims(file)
        if not (recordings and len(claims)):
            return {}
        samples, settings = np.concatenate(recordings), self.settings
        tested: dict[tuple[str, Scenario], list[tuple[Clip, np.ndarray]]] = defaultdict(list)
        for scenario in self.scenarios:
            parts = probe_parts(file, samples, scenario, self.sounds, self.seed)
            place, indices = place_of(file, scenario, self.seed), claims["enrolment"]
            is_unenrolled = np.array(
                [(gallery.enrolments[i].name, place) in self.refused_enrolments for i in indices]
            )
            for clip, speech in extract_probe(file, parts, settings.max_verify_seconds):
                claims["is_refused"] = is_unenrolled | is_refused(clip, settings)
                for name, scorer in self.scorers.items():
                    prints = [gallery.voiceprints[index][name, place] for index in indices]
                    tested[name, scenario].append(
                        (clip, self._score(scorer, speech, prints, claims))
                    )
        return tested

    def _score(
        self, scorer: Scorer, speech: Speech, prints: Sequence[Voiceprints], claims: np.ndarray
    ) -> np.ndarray:
        rows = claims.copy()
        policy = Policy(self.settings.threshold, self.settings.false_accept_rate)
        for chosen, probe, voiceprints, scores in ProbeScorer.of(scorer, speech).batches(prints):
            rows["raw"][chosen], rows["llr"][chosen] = scores
            rows["threshold"][chosen] = policy.thresholds(scorer, probe, voiceprints)
            rows["is_narrow"][chosen] = probe.band is Band.NARROW
        return rows

    def _joined(self, by_clip: Sequence[np.ndarray]) -> np.ndarray:
        rows = np.concatenate([np.empty(0, TRIAL), *by_clip])
        rows["clip"] = np.repeat(np.arange(len(by_clip)), [len(each) for each in by_clip])
        if rows["is_target"].all() or not rows["is_target"].any():
            raise SetupError(
                "Too few files are readable to make both target and impostor trials. "
                f"Mend or replace those left out, such as {str(min(self.unreadable))!r}."
            )
        return rows


class _Gallery:
    def __init__(
        self,
        enrolments: Sequence[Enrolment],
        voiceprints: Sequence[Mapping[tuple[str, Place], Voiceprints]],
    ) -> None:
        self.voiceprints = voiceprints
        self.enrolments = enrolments
        self._index = {enrolment.name: index for index, enrolment in enumerate(enrolments)}

    def claims(self, file: ProbeFile) -> np.ndarray:
        """A probe's trials, with only `enrolment` and `is_target` filled in."""
        claims = file.claims or {e.name: e.speaker == file.speaker for e in self.enrolments}
        names = [name for name in claims if name in self._index]
        rows = np.zeros(len(names), TRIAL)
        rows["enrolment"] = [self._index[name] for name in names]
        rows["is_target"] = [claims[name] for name in names]
        return rows
