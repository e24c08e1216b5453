"""Who spoke when: identification of a whole recording, window by window."""

from dataclasses import replace

from app.audio.decoding import AudioSource
from app.audio.naturalness import FaultEvidence
from app.audio.recording import extract_windows
from app.errors import InvalidRequest
from app.pacing import give_way
from app.scoring.trial import ProbeScorer
from app.service.admin.access import Caller
from app.service.context import Service
from app.service.decisions.identify import candidates, identification
from app.service.decisions.pipeline import Attempt
from app.service.decisions.policy import DecisionOptions, SearchScope
from app.service.decisions.verdict import Verdict
from app.service.results import Candidate, Identification, Segment
from app.service.uploads import explaining_shortage, joint_span, require_speech, speech_span


def identify_by_window(
    service: Service,
    caller: Caller,
    scope: SearchScope,
    source: AudioSource,
    options: DecisionOptions,
    window_s: float,
) -> Identification:
    """Search each window. The answer's speaker and threshold are the most convincing one's.

    The windows share the false-accept rate, so it is the chance that a stranger is named anywhere.
    """
    if scope.speaker_ids:
        raise InvalidRequest(
            "`window_seconds` cannot be combined with `speaker_ids`: every window would be an "
            "attempt on those speakers. Search a `group` instead."
        )
    settings, attempt = service.settings, Attempt(service, caller, "identify", options)
    scorer, for_best = attempt.model.scorer(), SearchScope(caller.scope(scope.group), top_k=1)

    windows, most_speech_s, evidence = [], 0.0, FaultEvidence()
    limit_s = settings.max_audio_minutes * 60
    with explaining_shortage(source):
        for recording in extract_windows(source, window_s=window_s, max_duration_s=limit_s):
            give_way()
            evidence.add(recording.speech)
            most_speech_s = max(most_speech_s, recording.speech.seconds)
            if round(recording.speech.seconds, 3) >= settings.min_verify_seconds:
                ranking = attempt.rank(ProbeScorer.of(scorer, recording.speech), for_best)
                windows.append((ranking, speech_span(recording)))
        evidence.require_natural()
        require_speech(most_speech_s, settings.min_verify_seconds)

    verdicts = [attempt.judge(ranking, span, len(windows)) for ranking, span in windows]
    by_conviction = sorted(verdicts, key=lambda v: (not v.accepted, -(v.result.best_score or 0)))
    leaders: dict[str, Candidate] = {}
    for verdict in by_conviction:
        for candidate in candidates(caller, verdict.result):
            leaders.setdefault(candidate.speaker_id, candidate)
    whole = attempt.commit(replace(by_conviction[0], span=joint_span([v.span for v in verdicts])))
    shown = list(leaders.values())[: scope.top_k]
    return identification(whole, shown, list(map(_segment, verdicts)))


def _segment(verdict: Verdict) -> Segment:
    named = verdict.accepted
    return Segment(
        start_seconds=verdict.span.start_seconds,
        end_seconds=verdict.span.end_seconds,
        speaker_id=named.speaker_id if named else None,
        score=verdict.result.best_first[named].score if named else None,
    )
