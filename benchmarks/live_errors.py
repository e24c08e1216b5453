"""How often a whole live call is wrong: `python -m benchmarks.live_errors CORPUS`.

Each probe file is a call. It is heard, measured and scored by the service's own code and held
against the service's checkpoints, for every enrolled speaker at once. Thresholds are fitted anew to
half of the speakers and tried on the other half, six ways.
"""

import argparse
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
import soxr
from threadpoolctl import threadpool_limits

from app.arrays import Doubles, Floats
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
from app.scoring.bands import measure_bands, merge, trial_band
from app.scoring.scorer import Scorer
from app.service.live.checkpoints import CLAIM, SEARCH, WINDOW_S
from app.service.live.claim import ANOTHER_VOICE_BELOW
from app.service.live.speech import Second, Stretch
from app.settings import load_settings

LINES = ("wideband", "mu-law")
CLAIM_S = CLAIM.early_s[-1]
RECENT_S = 5

Tally = dict[str, list[bool]]


@dataclass(frozen=True)
class Person:
    sex: str | None
    voiceprints: dict[Band, Floats]
    calls: dict[str, list[list[Second]]]


@dataclass(frozen=True)
class Panel:
    """Enrolled speakers under one calibration."""

    scorer: Scorer
    people: list[Person]
    rate: float

    def look(self, seconds: Sequence[Second], *chances: int) -> Doubles:
        """Rows over the people: the scores, then the thresholds for each of `chances`."""
        prober = Stretch(seconds[-WINDOW_S:]).prober(self.scorer)
        bands = np.array([trial_band(prober.band, each.voiceprints) for each in self.people])
        rows = np.zeros((1 + len(chances), len(self.people)))
        for band in map(Band, set(bands)):
            chosen, probe = np.flatnonzero(bands == band), prober.probe(band)
            vectors = np.stack([self.people[index].voiceprints[band] for index in chosen])
            rows[:, chosen] = [
                self.scorer.score(probe, vectors).llr,
                *(self.scorer.thresholds(probe, self.rate / n, vectors) for n in chances),
            ]
        return rows

    def names(
        self, seconds: Sequence[Second], second: int, without: Person | None
    ) -> Person | None:
        """Whom a search names at that second of a call."""
        listed = np.array([each is not without for each in self.people])
        scores, thresholds = self.look(seconds, SEARCH.chances(second) * int(listed.sum()))
        best = np.where(listed, scores, -np.inf).argmax()
        return self.people[best] if scores[best] >= thresholds[best] else None


def hear_person(scorer: Scorer, speaker: Speaker) -> Person:
    measured = merge(measure_bands(scorer, speech_in(read_samples(p))) for p in speaker.enrolment)
    probes = [read_samples(path) for path in speaker.probes]
    calls = {line: [heard for each in probes if (heard := hear_call(each, line))] for line in LINES}
    return Person(speaker.sex, {band: scorer.voiceprint(m) for band, m in measured.items()}, calls)


def hear_call(samples: Floats, line: str) -> list[Second]:
    if line == "wideband":
        audio, data = LiveAudio("pcm_f32le", SAMPLE_RATE_HZ), samples.astype("<f4").tobytes()
    else:
        file = io.BytesIO()
        narrow = soxr.resample(degrade.fixed_line(samples), SAMPLE_RATE_HZ, 8000)
        soundfile.write(file, narrow.clip(-1, 1), 8000, "ULAW", format="RAW")
        audio, data = LiveAudio("mulaw", 8000), file.getvalue()
    return [Second(recording) for recording in audio.feed(data)]


def folds(scorer: Scorer, speakers: list[Speaker]) -> Iterator[tuple[Scorer, list[int]]]:
    """A scorer, and the speakers that its thresholds were not fitted to."""
    allowances = allowances_of(scorer.calibration)
    trials = trials_of(scorer, measure_speakers(scorer, speakers, SIMULATED, seed=0), allowances)
    for fitted, tested in split_in_halves(trials):
        calibration = fit_tables(fitted, scorer.calibration, scorer.calibration.tail, allowances)
        held_out = np.union1d(tested.rows["prober"], tested.rows["enrolled"])
        yield scorer.with_calibration(calibration), held_out.tolist()


def tally_claims(tally: Tally, panel: Panel, caller: Person, call: list[Second]) -> None:
    is_own = np.array([each is caller for each in panel.people])
    is_rival = np.array([each.sex == caller.sex for each in panel.people]) & ~is_own
    seconds = np.arange(1, min(len(call), CLAIM_S) + 1)
    looks = np.array([panel.look(call[:n], CLAIM.early_chances, 1) for n in seconds])
    passes, passes_unshared = looks[:, 0] >= looks[:, 1], looks[:, 0] >= looks[:, 2]
    accepts = passes & (np.isin(seconds, CLAIM.early_s) | (seconds == len(call)))[:, None]
    tally["Impostor accepted at any point"] += list(accepts.any(0)[is_rival])
    tally["… who sends `stop` at their best score"] += list(passes.any(0)[is_rival])
    tally["… if every second had the whole rate"] += list(passes_unshared.any(0)[is_rival])
    for by_s in CLAIM.early_s[0], CLAIM.early_s[1], CLAIM_S:
        tally[f"Speaker not accepted by {by_s} s"] += list(~accepts[:by_s].any(0)[is_own])
    is_another = panel.look(call[-RECENT_S:])[0] < ANOTHER_VOICE_BELOW
    is_accepted = is_own & accepts[: CLAIM.early_s[-2]].any(0)
    tally["`voice_changed` wrongly, per checkpoint"] += list(is_another[is_accepted])
    tally["Another voice not noticed, per checkpoint"] += list(~is_another[is_rival])


def tally_watchlist(tally: Tally, panel: Panel, caller: Person, calls: list[list[Second]]) -> None:
    whole = [second for call in calls for second in call]
    due = [n for n in range(1, len(whole) + 1) if SEARCH.has_checkpoint(n) or n == len(whole)]
    if due:
        is_named = any(panel.names(whole[:n], n, without=caller) for n in due)
        tally["Watchlist: stranger named at any point"].append(is_named)
    for call in calls if caller.voiceprints else []:
        is_named = any(panel.names(call[:n], n, None) is caller for n in due if n <= CLAIM_S)
        tally["Watchlist: missed, talking from the start"].append(not is_named)
        # Of the windows that a late talker is in, only the one they have to themselves is counted.
        for minute in (10, 60):
            is_named = panel.names(call[:WINDOW_S], minute * 60, None) is caller
            tally[f"Watchlist: missed, after {minute} min of speech"].append(not is_named)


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
    people = [hear_person(scorer, speaker) for speaker in speakers]

    tallies: dict[str, Tally] = {line: defaultdict(list) for line in LINES}
    for calibrated, indices in splits:
        callers = [people[index] for index in indices]
        panel = Panel(calibrated, [each for each in callers if each.voiceprints], options.rate)
        for caller, line in product(callers, LINES):
            for call in caller.calls[line]:
                tally_claims(tallies[line], panel, caller, call)
            tally_watchlist(tallies[line], panel, caller, caller.calls[line])
    print(f"{options.model}, rate {options.rate:g}, watchlists of about {len(panel.people)}\n")
    print(f"| | {' | '.join(LINES)} | Trials |\n|---|---|---|---|")
    for name, trials in tallies[LINES[0]].items():
        shares = " | ".join(f"{np.mean(tallies[line][name]):.2%}" for line in LINES)
        print(f"| {name} | {shares} | {len(trials):,} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
