"""The latest speech of a call, and how a stretch of it is scored."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add

from app.audio.band import band_of
from app.audio.naturalness import FaultEvidence
from app.audio.recording import Excerpt, Recording
from app.audio.speech import Band, Speech
from app.scoring.checkpoints import WINDOW_S
from app.scoring.scorer import Scorer
from app.scoring.statistics import SufficientStats
from app.scoring.trial import ProbeScorer


class Second:
    """Measured once in each band that is asked for, however many estimates it goes into."""

    def __init__(self, excerpt: Excerpt) -> None:
        self.excerpt = excerpt
        self._speech: Speech | None = None
        self._statistics: dict[Band, SufficientStats] = {}

    def speech(self, band: Band) -> Speech:
        if self._speech is None or self._speech.band is not band:
            self._speech = self.excerpt.recording(band).speech
        return self._speech

    def statistics(self, scorer: Scorer, band: Band) -> SufficientStats:
        if band not in self._statistics:
            self._statistics[band] = scorer.measure(self.speech(band))
            self._speech = None
        return self._statistics[band]


class Stretch:
    """Consecutive seconds, at least one."""

    def __init__(self, seconds: Sequence[Second]) -> None:
        self._seconds = seconds
        self.excerpt = Excerpt.join([second.excerpt for second in seconds])

    @cached_property
    def recording(self) -> Recording:
        """What an upload of this speech would give, its band included."""
        return self.excerpt.recording()

    def probe_scorer(self, scorer: Scorer, is_checkpoint: bool) -> ProbeScorer:
        """Measured whole at a checkpoint, as an upload is.

        In between, the seconds are added up. That costs a tenth, and a network scores it lower.
        """
        if is_checkpoint:
            return ProbeScorer.of(scorer, self.recording.speech)

        def measure(band: Band) -> SufficientStats:
            return reduce(add, (second.statistics(scorer, band) for second in self._seconds))

        return ProbeScorer(scorer, self.recording.speech.band, measure)


class LiveSpeech:
    """Forgets all but the last `n_kept` seconds, which keeps work and memory constant."""

    def __init__(self, n_kept: int) -> None:
        #: Since the call began. Only the very last of them can be shorter than a second.
        self.n_seconds = 0
        self.speech_s = 0.0
        self.faults = FaultEvidence()
        self._kept: deque[Second] = deque(maxlen=n_kept)

    def add(self, excerpt: Excerpt) -> None:
        self._kept.append(second := Second(excerpt))
        self.faults.add(second.speech(band_of(self.last(WINDOW_S).excerpt.frames)))
        self.n_seconds += 1
        self.speech_s = round(self.speech_s + excerpt.speech_s, 3)

    def last(self, n_seconds: int) -> Stretch:
        return Stretch(list(self._kept)[-n_seconds:])
