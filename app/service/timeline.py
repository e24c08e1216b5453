"""Who spoke when: identification of a whole recording, window by window."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.audio.decoding import AudioSource
from app.audio.naturalness import FaultEvidence
from app.audio.recording import hear_windows
from app.errors import InvalidRequest
from app.service.access import Caller
from app.service.context import Service
from app.service.deciding import Terms, admit, record_unguarded
from app.service.identification import Among, Finding, searcher_for
from app.service.listening import explaining_shortage, heard, heard_together, require_speech
from app.service.matching import Policy, Prober
from app.service.results import Candidate, Heard, Identification, Segment


def identify_by_window(
    service: Service,
    caller: Caller,
    among: Among,
    source: AudioSource,
    terms: Terms,
    window_s: float,
) -> Identification:
    """The answer's speaker and threshold are those of the most convincing window.

    The windows share the false-accept rate, so it is the chance that a stranger is named anywhere.
    """
    if among.speaker_ids:
        raise InvalidRequest(
            "`window_seconds` cannot be combined with `speaker_ids`: every window would be an "
            "attempt on those speakers. Search a `group` instead."
        )
    settings, model = service.settings, service.model(terms.model)
    policy = Policy.of(settings, caller, terms.threshold, terms.false_accept_rate)
    admit(service, caller, terms, [])
    searcher = searcher_for(service, caller, model, replace(among, top_k=1), [])
    scorer = model.scorer()

    windows, rankings, most_speech_s, evidence = [], [], 0.0, FaultEvidence()
    limit_s = settings.max_audio_minutes * 60
    with explaining_shortage(source):
        for recording in hear_windows(source, window_s=window_s, max_duration_s=limit_s):
            evidence.add(recording.speech)
            most_speech_s = max(most_speech_s, recording.speech.seconds)
            if round(recording.speech.seconds, 3) >= settings.min_verify_seconds:
                windows.append(heard(recording))
                rankings.append(searcher(Prober.of(scorer, recording.speech)))
        evidence.require_natural()
        require_speech(most_speech_s, settings.min_verify_seconds)

    findings = [Finding.of(ranking, policy, len(rankings)) for ranking in rankings]
    by_conviction = sorted(findings, key=lambda f: (not f.named, -(f.best_score or 0)))
    outcome = by_conviction[0].outcome(caller, model.name, [], heard_together(windows))
    outcome.answer.candidates = _candidates(caller, by_conviction)[: among.top_k]
    outcome.answer.segments = list(_segments(windows, findings))
    return record_unguarded(service, caller, terms, outcome)


def _candidates(caller: Caller, by_conviction: Sequence[Finding]) -> list[Candidate]:
    """Each speaker who led a window, with their best score."""
    best: dict[str, Candidate] = {}
    for finding in by_conviction:
        for who, match in (
            finding.ranking.best_first if caller.is_administrator else finding.passing
        ):
            best.setdefault(who.speaker_id, Candidate(speaker_id=who.speaker_id, score=match.score))
    return list(best.values())


def _segments(windows: Sequence[Heard], findings: Sequence[Finding]) -> Iterator[Segment]:
    for window, finding in zip(windows, findings, strict=True):
        yield Segment(
            start_seconds=window.start_seconds,
            end_seconds=window.end_seconds,
            speaker_id=finding.named.speaker_id if finding.named else None,
            score=finding.best_score if finding.named else None,
        )
