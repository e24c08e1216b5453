"""What thresholds and enrolment checks do on speakers left out of their fit: docs/accuracy.md.

python -m benchmarks.thresholds READERS --noise NOISE --model neural
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from app.audio.band import joined
from app.audio.speech import Speech
from app.lab.calibration.allowance import allowances_of
from app.lab.calibration.check import REPORTED_SECONDS, passing, realised_rates, split_in_halves
from app.lab.calibration.consistency import fit_consistency
from app.lab.calibration.fitting import trials_of
from app.lab.calibration.tables import Trials, fit_tables
from app.lab.calibration.trials import SETTINGS, Measured, measure_speakers
from app.lab.conditions import Sounds
from app.lab.corpus import read_corpus
from app.lab.material import excerpt
from app.lab.parallel import parallel_map
from app.models.registry import find_model
from app.scoring.calibration import ENROLMENT_SECONDS, PROBE_SECONDS, Calibration
from app.scoring.consistency import has_mixed_voices, is_different_voice
from app.scoring.scorer import Scorer
from app.settings import load_settings

LONGEST = len(ENROLMENT_SECONDS) - 1
FIVE_SECONDS = PROBE_SECONDS.index(5.0)
N_PAIRS = 100


@dataclass(frozen=True)
class Fold:
    calibration: Calibration
    fitted: Trials
    tested: Trials


def false_accepts(folds: Sequence[Fold]) -> None:
    lengths = map(PROBE_SECONDS.index, REPORTED_SECONDS)
    cells = [
        [
            (f.calibration, f.tested.where(setting=s, probe_length=p, enrolment_length=LONGEST))
            for f in folds
        ]
        for s, p in product(range(len(SETTINGS)), lengths)
    ]
    for rate in (0.01, 0.0025, 0.001):
        passed = [realised_rates(cell, rate)[1] for cell in cells]
        print(f"False accepts, asked for {rate:.2%}: {min(passed):.2%} to {max(passed):.2%}")
    worst = max(realised_rates([part], 0.01)[1] for cell in cells for part in cell)
    print(f"Worst single split at 1%: {worst:.1%}")
    every = product(folds, range(len(SETTINGS)), range(len(PROBE_SECONDS)), range(LONGEST + 1))
    worst = max(
        realised_rates(
            [(f.calibration, f.tested.where(setting=s, probe_length=p, enrolment_length=e))], 0.01
        )[1]
        for f, s, p, e in every
    )
    print(f"The same over every length: {worst:.1%}")


def identification(folds: Sequence[Fold]) -> None:
    """Each size's threshold, on a gallery of the fold's 30 or so. Rivals beyond it are absent."""
    for size in (1, 30, 1000, 100_000, 1_000_000):
        found, named = [], []
        for fold in folds:
            trials = fold.tested.where(
                setting=0, probe_length=FIVE_SECONDS, enrolment_length=LONGEST
            )
            shape = -1, len(np.unique(trials.rows["enrolled"]))
            passes = passing(fold.calibration, trials, 0.01 / size).reshape(shape)
            is_own, z = trials.is_target.reshape(shape), trials.rows["z"].reshape(shape)
            is_best = (z == z.max(axis=1, keepdims=True)) | (size == 1)
            found += list((passes & is_best)[is_own])
            named += list(passes[~is_own] if size == 1 else (passes & ~is_own).any(axis=1))
        stranger = f", a stranger {np.mean(named):.2%}" if size <= 30 else ""
        print(f"Among {size:,}, the right speaker is named {np.mean(found):.0%}{stranger}")


def requests(
    people: Sequence[Measured], rng: np.random.Generator
) -> Iterator[tuple[str, list[Speech]]]:
    for person in people:
        for recording, seconds in product(person.recordings, (3, 6, 12)):
            yield f"One reader's recording, {seconds} s", [excerpt(recording, 0, seconds)]
        for later in person.recordings[1:] if person.enrolments[0] else []:
            files = [excerpt(each, 0, 8) for each in (person.recordings[0], later)]
            yield "One reader, two files from different chapters", files
    for _ in range(N_PAIRS):
        pair = [people[index].recordings[0] for index in rng.choice(len(people), 2, replace=False)]
        for seconds in (6, 20):
            files = [excerpt(each, 0, seconds / 2) for each in pair]
            yield f"Two readers in one clip of {seconds} s", [joined(files)]
            yield f"Two readers in two files, {seconds} s", files
        turns = [excerpt(each, start_s, 3) for start_s in (0, 3, 6) for each in pair]
        yield "Two readers taking turns of 3 s", [joined(turns)]


def new_samples(scorer: Scorer, people: Sequence[Measured]) -> Iterator[tuple[str, bool]]:
    samples = [
        (person, scorer.probe(measurement))
        for person in people
        for length, measurement in person.probes[0]
        if length == FIVE_SECONDS
    ]
    for person in people:
        for length, measurement in person.enrolments[0]:
            if length == LONGEST:
                voiceprint = scorer.voiceprint(measurement)
                for owner, probe in samples:
                    whose = "the speaker" if owner is person else "another reader"
                    yield f"A new sample of {whose}", is_different_voice(scorer, probe, voiceprint)


def enrolment_checks(scorer: Scorer, folds: Sequence[Fold], people: Sequence[Measured]) -> None:
    refusals, rng = defaultdict(list), np.random.default_rng(0)
    # These two are each other's complement.
    for fold in (folds[0], folds[-1]):
        known, new = (
            [people[i] for i in np.unique(t.rows["prober"])] for t in (fold.fitted, fold.tested)
        )
        speech = [recording for person in known for recording in person.recordings]
        limits = fit_consistency(scorer.with_calibration(fold.calibration), fold.fitted, speech)
        checker = scorer.with_calibration(
            fold.calibration.model_copy(update={"consistency": limits})
        )
        names, files = zip(*requests(new, rng), strict=True)
        mixed = parallel_map(partial(has_mixed_voices, checker), files, "Checking requests")
        for name, is_refused in [*zip(names, mixed, strict=True), *new_samples(checker, new)]:
            refusals[name].append(is_refused)
    for name, outcomes in sorted(refusals.items()):
        print(f"{name}: {np.mean(outcomes):.1%} refused of {len(outcomes):,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--noise", type=Path)
    parser.add_argument("--model", default="neural")
    parser.add_argument("--enrolment-checks", action="store_true")
    options = parser.parse_args()
    scorer = Scorer.load(find_model(options.model, load_settings().data_dir))
    sounds = Sounds.read(options.noise)
    people = measure_speakers(scorer, read_corpus(options.corpus), sounds, seed=0)
    allowances = allowances_of(scorer.calibration)
    trials = trials_of(scorer, people, allowances)
    folds = [
        Fold(
            fit_tables(fitted, scorer.calibration, scorer.calibration.tail, allowances),
            fitted,
            tested,
        )
        for fitted, tested in split_in_halves(trials)
    ]
    false_accepts(folds)
    identification(folds)
    if options.enrolment_checks:
        enrolment_checks(scorer, folds, people)


if __name__ == "__main__":
    main()
