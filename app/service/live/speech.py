"""The latest speech of a call, a second at a time."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

from app.audio.band import as_band
from app.audio.naturalness import FaultEvidence
from app.audio.recording import Recording, join
from app.audio.speech import Band, shared_band
from app.scoring.measurement import Measurement
from app.scoring.scorer import Scorer
from app.service.listening import heard, heard_together
from app.service.matching import Prober
from app.service.results import Heard


class Second:
    """Measured once in each band that is asked for, however many scores it goes into."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.heard = heard(recording)
        self._measured: dict[Band, Measurement] = {}

    def measurement(self, scorer: Scorer, band: Band) -> Measurement:
        if band not in self._measured:
            self._measured[band] = scorer.measure(as_band(self.recording.speech, band))
        return self._measured[band]


@dataclass(frozen=True)
class Stretch:
    """Consecutive seconds, at least one."""

    seconds: Sequence[Second]

    def prober(self, scorer: Scorer) -> Prober:
        def measure(band: Band) -> Measurement:
            return reduce(add, (second.measurement(scorer, band) for second in self.seconds))

        band = shared_band(second.recording.speech.band for second in self.seconds)
        return Prober(scorer, band, measure)

    def heard(self) -> Heard:
        return heard_together([second.heard for second in self.seconds])

    def recording(self) -> Recording:
        return join([second.recording for second in self.seconds])


class LiveSpeech:
    """Forgets all but the last `n_kept` seconds, which keeps work and memory constant."""

    def __init__(self, n_kept: int) -> None:
        #: Since the call began. Only the very last of them can be shorter than a second.
        self.n_seconds = 0
        self.speech_s = 0.0
        self.faults = FaultEvidence()
        self._kept: deque[Second] = deque(maxlen=n_kept)

    def add(self, recording: Recording) -> None:
        self._kept.append(Second(recording))
        self.faults.add(recording.speech)
        self.n_seconds += 1
        self.speech_s = round(self.speech_s + recording.speech.seconds, 3)

    def last(self, n_seconds: int) -> Stretch:
        return Stretch(list(self._kept)[-n_seconds:])
