"""How many disguised copies pass, and how much fresh speech is taken for one.

    python -m benchmarks.replays READERS WORDS

A copy passes if it is natural speech, reaches the default threshold and escapes the reuse guard.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.audio.decoding import read_samples
from app.audio.naturalness import evidence_of
from app.audio.recording import Recording, extract_speech_from_samples
from app.audio.replays import Disguises
from app.audio.reuse import audio_fingerprint, is_reused
from app.audio.speech import SAMPLE_RATE_HZ
from app.errors import NoSpeech
from app.lab import degrade
from app.lab.conditions import Condition
from app.lab.corpus import audio_files, read_corpus
from app.models.registry import find_model
from app.scoring.bands import measure_bands
from app.scoring.ranking import rank
from app.scoring.scorer import Scorer
from app.scoring.trial import Policy, ProbeScorer
from app.settings import load_settings
from benchmarks.audio import distinct_takes
from tests.alterations import DISGUISES, at_pitch, at_speed, at_tempo, in_noise, shuffled

CLIP_S, N_ATTEMPTS = 5, 100
rng = np.random.default_rng(1)

WAYS = DISGUISES | {
    "20% slower": lambda x: at_speed(x, 0.8),
    "25% faster": lambda x: at_speed(x, 1.25),
    "tempo 50% up": lambda x: at_tempo(x, 1.5),
    "pitch 20% up": lambda x: at_pitch(x, 1.2),
    "4% faster, GSM": lambda x: degrade.cellular(at_speed(x, 1.04)),
    "4% faster, hiss at 10 dB": lambda x: in_noise(at_speed(x, 1.04), 10),
    "4% faster, in a room": lambda x: Condition.draw(["room"], rng).apply(at_speed(x, 1.04), rng),
    "shuffled in 0.25 s, 3% faster": lambda x: at_speed(shuffled(x, 0.25), 1.03),
    "shuffled in 0.25 s, mu-law": lambda x: degrade.fixed_line(shuffled(x, 0.25)),
    "shuffled in 0.25 s, GSM": lambda x: degrade.cellular(shuffled(x, 0.25)),
    "shuffled in 0.2 s": lambda x: shuffled(x, 0.2),
    "shuffled in 0.15 s": lambda x: shuffled(x, 0.15),
    "shuffled in 0.1 s": lambda x: shuffled(x, 0.1),
    "shuffled in 0.05 s": lambda x: shuffled(x, 0.05),
}


def extracted(samples) -> Recording | None:
    try:
        return extract_speech_from_samples(np.float32(samples))
    except NoSpeech:
        return None


def is_flagged(recording: Recording, earlier: list[bytes]) -> bool:
    return is_reused(audio_fingerprint(recording), earlier) or Disguises(recording).are_among(
        earlier
    )


def flagged_among(recordings: list[Recording], others: list[bytes]) -> list[bool]:
    """Each against the rest of them, and `others`."""
    own = [audio_fingerprint(each) for each in recordings]
    return [is_flagged(r, [*others, *own[:i], *own[i + 1 :]]) for i, r in enumerate(recordings)]


def readers(corpus: Path, scorer: Scorer, policy: Policy) -> None:
    counts, fresh, attempts = defaultdict(lambda: np.zeros(3, int)), [], []
    size = CLIP_S * SAMPLE_RATE_HZ
    for speaker in filter(lambda each: each.enrolment, read_corpus(corpus)):
        samples = read_samples(speaker.enrolment[0])
        enrolled = extract_speech_from_samples(samples)
        measured = measure_bands(scorer, enrolled.speech)
        voiceprints = {"own": {band: scorer.voiceprint(m) for band, m in measured.items()}}
        earlier = [audio_fingerprint(enrolled), *attempts[-N_ATTEMPTS:]]
        probes = map(read_samples, speaker.probes)
        clips = [x[at : at + size] for x in probes for at in range(0, len(x) - size // 2, size)]
        recordings = list(filter(None, map(extracted, clips)))
        fresh += flagged_among(recordings, earlier)
        attempts += map(audio_fingerprint, recordings)
        start = rng.integers(len(samples) - size)
        for way, alter in WAYS.items():
            copy = extracted(alter(samples[start : start + size]))
            is_match = bool(
                copy
                and evidence_of([copy.speech]).fault is None
                and rank(ProbeScorer.of(scorer, copy.speech), voiceprints).judge(policy).named
            )
            counts[way] += 1, is_match, is_match and not is_flagged(copy, earlier)
    print("| Copy | Tried | Match | Pass |\n|---|---|---|---|")
    for way, row in counts.items():
        print(f"| {way} | {' | '.join(map(str, row))} |")
    print(f"\nFresh clips flagged: {sum(fresh)} of {len(fresh)}", flush=True)


def passphrases(corpus: Path) -> None:
    """One speaker's takes of the same words, alone and strung together."""
    words, phrases = [], []
    for folder in sorted({path.parent for path in audio_files(corpus)}):
        takes = distinct_takes({path: read_samples(path) for path in audio_files(folder)})
        for group in takes:
            words += flagged_among(list(filter(None, map(extracted, group))), [])
        strings = zip(*(group for group in takes if len(group) == 3), strict=True)
        phrases += flagged_among([extracted(np.concatenate(each)) for each in strings], [])
    print(f"Words said again flagged: {sum(words)} of {len(words)}")
    print(f"Phrases said again flagged: {sum(phrases)} of {len(phrases)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", type=Path)
    parser.add_argument("words", type=Path)
    parser.add_argument("--model", default="neural")
    options, settings = parser.parse_args(), load_settings()
    scorer = Scorer.load(find_model(options.model, settings.data_dir))
    readers(options.readers, scorer, Policy(settings.threshold, settings.false_accept_rate))
    passphrases(options.words)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
