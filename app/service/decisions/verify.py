"""Is this the speaker that they claim to be? Are these two recordings of one person?"""

from collections.abc import Sequence

from app.audio.band import as_band
from app.audio.decoding import AudioSource
from app.audio.speech import shared_band
from app.scoring.ranking import rank
from app.scoring.trial import ProbeScorer
from app.service.admin.access import Caller
from app.service.context import Service
from app.service.decisions.pipeline import Attempt, decide_upload
from app.service.decisions.policy import DecisionOptions, SearchScope
from app.service.decisions.verdict import Verdict
from app.service.results import Verification
from app.service.speakers.directory import find_speaker
from app.service.uploads import extract_probe, naming_file, speech_span
from app.store.speakers import Speaker

# Whoever speaks in the first recording of a comparison.
_UNNAMED = Speaker(key=0, speaker_id="", created_at=0)


def verify(
    service: Service, caller: Caller, speaker_id: str, source: AudioSource, options: DecisionOptions
) -> Verification:
    """Decide on a claim to be one speaker."""
    speaker = find_speaker(service, caller, speaker_id)
    attempt = Attempt(service, caller, "verify", options, [speaker])
    scope = SearchScope(speaker_ids=[speaker_id])
    return decide_upload(attempt, scope, source, Verification, verification)


def compare(
    service: Service, caller: Caller, sources: Sequence[AudioSource], options: DecisionOptions
) -> Verification:
    """Verify the second of two recordings against the first."""
    attempt = Attempt(service, caller, "compare", options)
    with naming_file(0, 2):
        reference = extract_probe(service.settings, sources[0])
    with naming_file(1, 2):
        recording = extract_probe(service.settings, sources[1], reference.duration_s)

    scorer = attempt.model.scorer()
    band = scorer.band_for(shared_band([recording.speech.band, reference.speech.band]))
    voiceprint = scorer.voiceprint(scorer.measure(as_band(reference.speech, band)))
    ranking = rank(ProbeScorer.of(scorer, recording.speech), {_UNNAMED: {band: voiceprint}})
    return verification(attempt.commit(attempt.judge(ranking, speech_span(recording))))


def verification(verdict: Verdict) -> Verification:
    """The answer to a verdict on one speaker."""
    [(speaker, trial)] = verdict.result.best_first.items()
    return Verification(
        speaker_id=speaker.speaker_id or None,
        match=verdict.result.named is not None,
        accepted=verdict.accepted is not None,
        score=trial.score,
        raw_score=trial.raw_score,
        **verdict.fields(),
    )
