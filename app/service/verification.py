"""Is this the speaker that they claim to be? Are these two recordings of one person?"""

from collections.abc import Sequence
from dataclasses import asdict

from app.audio.band import as_band
from app.audio.decoding import AudioSource
from app.audio.speech import shared_band
from app.service import guards, results
from app.service.access import Caller
from app.service.context import Service
from app.service.deciding import Outcome, Terms, admit, because, conclude, record_unguarded
from app.service.directory import find_speaker
from app.service.listening import hear_probe, heard, naming_file
from app.service.matching import Bar, Match, Policy, Prober
from app.service.rebuilding import voiceprints_of
from app.service.results import Verification
from app.service.retries import first_answer, retry_name
from app.store.speakers import Speaker


def verify(
    service: Service, caller: Caller, speaker_id: str, source: AudioSource, terms: Terms
) -> Verification:
    model = service.model(terms.model)
    policy = Policy.of(service.settings, caller, terms.threshold, terms.false_accept_rate)
    speaker = find_speaker(service, caller, speaker_id)
    retry = retry_name(caller, terms, source, "verify", speaker_id)
    if answer := first_answer(service, Verification, retry):
        return answer
    admit(service, caller, terms, [speaker])

    recording = hear_probe(service.settings, source)
    prober = Prober.of(model.scorer(), recording.speech)
    match = prober.match(voiceprints_of(service, model, [speaker]))[speaker.key]
    bar = policy.bar(prober.scorer, match.probe, match.voiceprint)
    outcome = verdict(model.name, speaker, match, bar, heard(recording))
    return conclude(service, caller, terms, outcome, recording, retry)


def compare(
    service: Service, caller: Caller, sources: Sequence[AudioSource], terms: Terms
) -> Verification:
    """Verify the second of two recordings against the first."""
    model = service.model(terms.model)
    policy = Policy.of(service.settings, caller, terms.threshold, terms.false_accept_rate)
    admit(service, caller, terms, [])
    with naming_file(0, 2):
        reference = hear_probe(service.settings, sources[0])
    with naming_file(1, 2):
        recording = hear_probe(service.settings, sources[1], reference.duration_s)

    scorer = model.scorer()
    band = scorer.band_for(shared_band([recording.speech.band, reference.speech.band]))
    voiceprint = scorer.voiceprint(scorer.measure(as_band(reference.speech, band)))
    [match] = Prober.of(scorer, recording.speech).match({0: {band: voiceprint}}).values()
    bar = policy.bar(scorer, match.probe, voiceprint)
    outcome = verdict(model.name, None, match, bar, heard(recording))
    return record_unguarded(service, caller, terms, outcome)


def verdict(
    model_name: str, speaker: Speaker | None, match: Match, bar: Bar, used: results.Heard
) -> Outcome[Verification]:
    is_match = match.score >= bar.threshold
    answer = Verification(
        speaker_id=speaker.speaker_id if speaker else None,
        match=is_match,
        accepted=is_match,
        score=match.score,
        raw_score=match.raw_score,
        model=model_name,
        **because(None if is_match else guards.BELOW_THRESHOLD),
        **asdict(bar),
        **dict(used),
    )
    if speaker is None:
        return Outcome("compare", answer, match.score)
    return Outcome("verify", answer, match.score, [speaker], speaker if is_match else None)
