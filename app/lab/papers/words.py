"""A corpus of single words, each said three times: two takes enrol and the third tests."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode

import numpy as np

from app.audio.band import as_band
from app.audio.recording import extract_speech_from_samples, speech_in
from app.audio.speech import SAMPLE_RATE_HZ, Band, Speech, at_standard_level
from app.errors import NoSpeech, SetupError
from app.lab.corpus import Speaker, audio_files, read_corpus
from app.lab.material import read_voice, spread
from app.lab.parallel import parallel_map

# Speech Commands' own ten; the paper also had ten, and 37 speakers.
VOCABULARY = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
N_SPEAKERS = 37
N_TAKES = 3
_TAKE_MARK = "_nohash_"


@dataclass(frozen=True)
class Word:
    """One take of one word."""

    path: Path
    speaker: str
    word: str
    enrols: bool
    speech: Speech
    detected_s: float


def read_words(root: Path) -> list[Speaker]:
    """Speech Commands as downloaded, or speakers' folders of `enrol-WORD-N` and `probe-WORD`."""
    if not any((root / VOCABULARY[0]).glob(f"*{_TAKE_MARK}*")):
        return read_corpus(root)
    takes: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for word in VOCABULARY:
        for path in audio_files(root / word):
            takes[path.name.partition(_TAKE_MARK)[0]][word].append(path)
    speakers = []
    for name, by_word in sorted(takes.items()):
        if all(len(by_word[word]) >= N_TAKES for word in VOCABULARY):
            enrolment = tuple(path for paths in by_word.values() for path in paths[: N_TAKES - 1])
            probes = tuple(paths[N_TAKES - 1] for paths in by_word.values())
            speakers.append(Speaker(name, None, enrolment + probes, enrolment, probes))
    if len(speakers) < 2:
        raise SetupError(
            f"{len(speakers)} speakers in {root} say each of {', '.join(VOCABULARY)} "
            f"{N_TAKES} times, and two are needed. Unpack the whole of Speech Commands."
        )
    return spread(speakers, N_SPEAKERS)


def hear_words(speakers: Sequence[Speaker]) -> list[Word]:
    """Every enrolment take, and the tests of words that their speaker has enrolled.

    One word says too little about its band, so all are taken in the band that most are found in.
    """
    files = [(s, path) for s in speakers for path in (*s.enrolment, *s.probes)]
    heard = parallel_map(lambda file: _hear(*file), files, "Reading words")
    takes = [take for take in heard if take]
    enrolled = {(take.speaker, take.word) for take in takes if take.enrols}
    takes = [take for take in takes if (take.speaker, take.word) in enrolled]
    if len({speaker for speaker, _ in enrolled}) < 2 or all(take.enrols for take in takes):
        raise SetupError(
            "Two or more speakers must enrol words that are then tested. Name their files "
            "enrol-WORD-1, enrol-WORD-2 and probe-WORD, or give the Speech Commands folder."
        )
    band = mode(take.speech.band for take in takes)
    return [replace(t, speech=as_band(Speech(t.speech.samples, Band.WIDE), band)) for t in takes]


def _hear(speaker: Speaker, path: Path) -> Word | None:
    """The speech is not yet filtered to its band. If none is found, the whole clip stands in."""
    if (samples := read_voice(path, speaker.channel)) is None:
        return None
    try:
        recording = extract_speech_from_samples(samples)
    except NoSpeech:
        speech, detected_s = speech_in(samples), 0.0
    else:
        spans = np.rint(np.array(recording.segments) * SAMPLE_RATE_HZ).astype(int)
        spoken = np.concatenate([samples[start:end] for start, end in spans])
        speech, detected_s = (
            Speech(at_standard_level(spoken), recording.speech.band),
            recording.speech.seconds,
        )
    return Word(path, speaker.name, _word(path), path in speaker.enrolment, speech, detected_s)


def _word(path: Path) -> str:
    if _TAKE_MARK in path.name:
        return path.parent.name
    return path.stem.partition("-")[2].partition("-")[0].lower()
