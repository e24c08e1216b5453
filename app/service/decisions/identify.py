"""Which enrolled speaker is this, if any?"""

from collections.abc import Sequence

from app.audio.decoding import AudioSource
from app.scoring.ranking import SearchResult
from app.service.admin.access import Caller
from app.service.context import Service
from app.service.decisions.pipeline import Attempt, decide_upload
from app.service.decisions.policy import DecisionOptions, SearchScope
from app.service.decisions.verdict import Verdict
from app.service.results import Candidate, Identification, Segment
from app.service.speakers.directory import find_speakers
from app.store.speakers import Speaker


def identify(
    service: Service,
    caller: Caller,
    scope: SearchScope,
    source: AudioSource,
    options: DecisionOptions,
) -> Identification:
    """Search the gallery or, under the guards, the speakers whom `scope` names."""
    claimed = find_speakers(service, caller, scope.speaker_ids, scope.group)
    attempt = Attempt(service, caller, "identify", options, claimed)
    # Runners-up in a claim are refunded their attempt, so their scores stay hidden.
    n_shown = 1 if claimed and not caller.is_administrator else scope.top_k

    def answer(verdict: Verdict) -> Identification:
        return identification(verdict, candidates(caller, verdict.result)[:n_shown])

    return decide_upload(attempt, scope, source, Identification, answer)


def candidates(caller: Caller, result: SearchResult[Speaker]) -> list[Candidate]:
    """Best first. Only the administrator sees those under the threshold."""
    return [
        Candidate(speaker_id=speaker.speaker_id, score=result.best_first[speaker].score)
        for speaker in (result.best_first if caller.is_administrator else result.passing)
    ]


def identification(
    verdict: Verdict, shown: Sequence[Candidate], segments: list[Segment] | None = None
) -> Identification:
    """The answer to the verdict of a search."""
    return Identification(
        speaker_id=verdict.accepted.speaker_id if verdict.accepted else None,
        candidates=list(shown),
        searched=verdict.result.n_searched,
        segments=segments,
        **verdict.fields(),
    )
