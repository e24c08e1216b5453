"""How often a whole live call is wrong: `python -m benchmarks.live_errors CORPUS`.

Each probe file is a call. Its speech is found, scored and taken through the checkpoints by the code
that serves calls, for every enrolled speaker. Thresholds are fitted anew to half of the speakers
and tried on the other half, six ways.
"""

import argparse
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import soundfile
import soxr
from threadpoolctl import threadpool_limits

from app.arrays import Floats
from app.audio.decoding import read_samples
from app.audio.live import LiveAudio
from app.audio.recording import speech_in
from app.audio.speech import SAMPLE_RATE_HZ, Band
from app.lab import degrade
from app.lab.calibration.allowance import allowances_of
from app.lab.calibration.check import split_in_halves
from app.lab.calibration.fitting import trials_of
from app.lab.calibration.tables import fit_tables
from app.lab.calibration.trials import measure_speakers
from app.lab.conditions import SIMULATED
from app.lab.corpus import Speaker, read_corpus
from app.models.registry import find_model
from app.scoring.bands import measure_bands, merge
from app.scoring.checkpoints import CLAIM, SEARCH, WINDOW_S, ClaimState, ClaimTracker
from app.scoring.live import Second, Stretch
from app.scoring.ranking import rank
from app.scoring.scorer import Scorer
from app.scoring.trial import Policy, ProbeScorer
from app.settings import load_settings

LINES = ("wideband", "mu-law")
CLAIM_S = CLAIM.early_s[-1]

Tally = dict[str, list[bool]]


class Call:
    """The seconds of a call. Each stretch is measured once, for every panel and claim."""

    def __init__(self, seconds: Sequence[Second], scorer: Scorer) -> None:
        self.seconds = seconds
        self._stretch = cache(
            lambda start, end: Stretch(seconds[start:end]).probe_scorer(scorer, is_checkpoint=True)
        )

    def at_checkpoint(self, second: int, n_seconds: int, calibrated: Scorer) -> ProbeScorer:
        # The copy shares the probes, which no calibration affects.
        probe_scorer = copy(self._stretch(max(second - n_seconds, 0), second))
        probe_scorer.scorer = calibrated
        return probe_scorer


@dataclass(frozen=True, eq=False)
class Person:
    sex: str | None
    voiceprints: dict[Band, Floats]


@dataclass(frozen=True)
class Panel:
    """Enrolled speakers under one calibration."""

    scorer: Scorer
    people: list[Person]
    policy: Policy

    def trial(
        self, call: Call, claimed: Person, second: int, n_seconds: int, n_comparisons: int
    ) -> tuple[float, bool]:
        """The score, and whether it passes."""
        probe_scorer = call.at_checkpoint(second, n_seconds, self.scorer)
        ranking = rank(probe_scorer, {claimed: claimed.voiceprints})
        result = ranking.judge(self.policy, n_comparisons)
        return result.best_first[claimed].score, result.named is claimed

    def follow(self, call: Call, claimed: Person, tracker: ClaimTracker) -> dict[int, ClaimState]:
        """The state of a claim after each checkpoint, by its second."""
        states = {}
        for second in range(1, len(call.seconds) + 1):
            step = tracker.step(second, is_final=second == len(call.seconds))
            if step and step.is_checkpoint:
                trial = self.trial(call, claimed, second, step.n_seconds, step.n_comparisons)
                tracker.advance(step, *trial)
                states[second] = tracker.state
        return states

    def names(self, call: Call, second: int, at_s: int, without: Person | None) -> Person | None:
        """Whom a search names by the window up to `second`, at the threshold of `at_s`."""
        listed = {each: each.voiceprints for each in self.people if each is not without}
        ranking = rank(call.at_checkpoint(second, WINDOW_S, self.scorer), listed)
        return ranking.judge(self.policy, SEARCH.n_comparisons(at_s)).named


def enrol(scorer: Scorer, speaker: Speaker) -> Person:
    measured = merge(measure_bands(scorer, speech_in(read_samples(p))) for p in speaker.enrolment)
    return Person(speaker.sex, {band: scorer.voiceprint(m) for band, m in measured.items()})


def seconds_of(samples: Floats, line: str) -> list[Second]:
    if line == "wideband":
        audio, data = LiveAudio("pcm_f32le", SAMPLE_RATE_HZ), samples.astype("<f4").tobytes()
    else:
        file = io.BytesIO()
        narrow = soxr.resample(degrade.fixed_line(samples), SAMPLE_RATE_HZ, 8000)
        soundfile.write(file, narrow.clip(-1, 1), 8000, "ULAW", format="RAW")
        audio, data = LiveAudio("mulaw", 8000), file.getvalue()
    return [Second(excerpt) for excerpt in audio.feed(data)]


def folds(scorer: Scorer, speakers: list[Speaker]) -> Iterator[tuple[Scorer, list[int]]]:
    """A scorer, and the speakers that its thresholds were not fitted to."""
    allowances = allowances_of(scorer.calibration)
    trials = trials_of(scorer, measure_speakers(scorer, speakers, SIMULATED, seed=0), allowances)
    for fitted, tested in split_in_halves(trials):
        calibration = fit_tables(fitted, scorer.calibration, scorer.calibration.tail, allowances)
        held_out = np.union1d(tested.rows["prober"], tested.rows["enrolled"])
        yield scorer.with_calibration(calibration), held_out.tolist()


def tally_speaker(tally: Tally, panel: Panel, caller: Person, call: Call) -> None:
    states = panel.follow(call, caller, ClaimTracker())
    for by_s in CLAIM.early_s[0], CLAIM.early_s[1], CLAIM_S:
        is_accepted = any(s <= by_s and states[s] is ClaimState.ACCEPTED for s in states)
        tally[f"Speaker not accepted by {by_s} s"].append(not is_accepted)
    tally["`voice_changed` wrongly, per checkpoint"] += [
        after is not ClaimState.ACCEPTED
        for before, after in pairwise(states.values())
        if before is ClaimState.ACCEPTED
    ]


def tally_impostor(tally: Tally, panel: Panel, claimed: Person, call: Call) -> None:
    states = panel.follow(call, claimed, ClaimTracker())
    tally["Impostor accepted at any point"].append(ClaimState.ACCEPTED in states.values())
    seconds = range(1, min(len(call.seconds), CLAIM_S) + 1)
    shared = CLAIM.n_early_comparisons
    passes = any(panel.trial(call, claimed, second, WINDOW_S, shared)[1] for second in seconds)
    tally["… who sends `stop` at their best score"].append(passes)

    # As if they had taken over after an acceptance, for the 5 s up to the last early checkpoint.
    if len(call.seconds) >= CLAIM_S:
        tracker = ClaimTracker()
        if accepting := tracker.step(CLAIM.early_s[-2]):
            tracker.advance(accepting, score=0, is_match=True)
        if step := tracker.step(CLAIM_S):
            trial = panel.trial(call, claimed, CLAIM_S, step.n_seconds, step.n_comparisons)
            tracker.advance(step, *trial)
        is_missed = tracker.state is ClaimState.ACCEPTED
        tally["Another voice not noticed, per checkpoint"].append(is_missed)


def tally_watchlist(
    tally: Tally, panel: Panel, caller: Person, calls: list[Call], whole: Call
) -> None:
    n_seconds = len(whole.seconds)
    due = [n for n in range(1, n_seconds + 1) if SEARCH.has_checkpoint(n) or n == n_seconds]
    if due:
        is_named = any(panel.names(whole, n, n, without=caller) for n in due)
        tally["Watchlist: stranger named at any point"].append(is_named)
    for call in calls if caller.voiceprints else []:
        is_named = any(panel.names(call, n, n, None) is caller for n in CLAIM.early_s)
        tally["Watchlist: missed, talking from the start"].append(not is_named)
        # Of the windows that a late talker is in, only the one they have to themselves is counted.
        for minute in (10, 60):
            is_named = panel.names(call, WINDOW_S, minute * 60, None) is caller
            tally[f"Watchlist: missed, after {minute} min of speech"].append(not is_named)


def tally_caller(
    tally: Tally, panels: list[Panel], caller: Person, probes: list[list[Second]]
) -> None:
    scorer = panels[0].scorer
    calls = [Call(seconds, scorer) for seconds in probes if seconds]
    whole = Call([second for seconds in probes for second in seconds], scorer)
    for panel in panels:
        for call, claimed in product(calls, panel.people):
            if claimed is caller:
                tally_speaker(tally, panel, caller, call)
            elif claimed.sex == caller.sex:
                tally_impostor(tally, panel, claimed, call)
        tally_watchlist(tally, panel, caller, calls, whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="neural")
    parser.add_argument("--rate", type=float, default=0.01)
    parser.add_argument(
        "--as-shipped",
        action="store_true",
        help="Use the model's own thresholds: for a corpus that they were not fitted to.",
    )
    options = parser.parse_args()
    scorer = Scorer.load(find_model(options.model, load_settings().data_dir))
    speakers = read_corpus(options.corpus)
    everyone = [(scorer, list(range(len(speakers))))]
    splits = everyone if options.as_shipped else list(folds(scorer, speakers))
    people, policy = [enrol(scorer, speaker) for speaker in speakers], Policy(None, options.rate)
    panels = [
        (Panel(calibrated, [people[i] for i in indices if people[i].voiceprints], policy), indices)
        for calibrated, indices in splits
    ]

    tallies: dict[str, Tally] = {line: defaultdict(list) for line in LINES}
    for (index, speaker), line in product(enumerate(speakers), LINES):
        if own := [panel for panel, indices in panels if index in indices]:
            probes = [seconds_of(read_samples(path), line) for path in speaker.probes]
            tally_caller(tallies[line], own, people[index], probes)
    size = len(panels[0][0].people)
    print(f"{options.model}, rate {options.rate:g}, watchlists of about {size}\n")
    print(f"| | {' | '.join(LINES)} | Trials |\n|---|---|---|---|")
    for name, trials in sorted(tallies[LINES[0]].items(), key=lambda row: "Watchlist" in row[0]):
        shares = " | ".join(f"{np.mean(tallies[line][name]):.2%}" for line in LINES)
        print(f"| {name} | {shares} | {len(trials):,} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
