"""What the service answers."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from app.audio.speech import Band


class Result(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True
    )


class Quality(Result):
    speech_seconds: float = Field(examples=[4.6])
    snr_db: float = Field(examples=[31.5])
    clipping: float = Field(description="Fraction of the samples.", examples=[0])
    band: Band
    advice: list[str] = Field(description="Empty when all is well.", examples=[[]])


class SpeechSpan(Result):
    """The part of a recording that was used."""

    speech_seconds: float = Field(examples=[4.6])
    start_seconds: float = Field(examples=[0.2])
    end_seconds: float = Field(examples=[5.1])
    cut_short: bool = Field(
        False, description="The limit on speech was reached, so later audio was not heard."
    )
    quality: Quality


class Decision(SpeechSpan):
    model: str = Field(examples=["neural"])
    threshold: float = Field(examples=[2.1])
    false_accept_rate: float = Field(
        description="How often a stranger passes this threshold.", examples=[0.01]
    )
    extrapolated: bool = Field(
        description="The rate is too small to have been counted, and comes from a fitted tail.",
        examples=[False],
    )
    reasons: list[str] = Field(
        [],
        description="Why nobody was accepted: `below_threshold` or `reused_audio`; in a live call "
        "also `awaiting_checkpoint` or `voice_changed`.",
        examples=[[]],
    )
    detail: str | None = Field(None, description="The reasons in a sentence.", examples=[None])


class Verification(Decision):
    speaker_id: str | None = Field(description="Null for a comparison.", examples=["linda"])
    match: bool = Field(description="The score passed the threshold.")
    accepted: bool = Field(description="A match, and no guard objects. Act on this one.")
    score: float = Field(
        description="Log-likelihood ratio of this speaker against the background.", examples=[9.4]
    )
    raw_score: float = Field(description="The model's own measure.", examples=[0.81])


class Candidate(Result):
    speaker_id: str = Field(examples=["linda"])
    score: float = Field(examples=[9.4])


class Segment(Result):
    start_seconds: float
    end_seconds: float
    speaker_id: str | None
    score: float | None


class Identification(Decision):
    speaker_id: str | None = Field(description="Null when nobody passes.", examples=["linda"])
    candidates: list[Candidate] = Field(
        description="Best first. Only the administrator sees those under the threshold."
    )
    searched: int = Field(description="Speakers searched.", examples=[120])
    segments: list[Segment] | None = Field(
        None, description="Who spoke when, if `window_seconds` was given.", examples=[None]
    )


class Sample(Result):
    sample_id: str = Field(examples=["3684270093312001234"])
    speech_seconds: float = Field(examples=[21.4])
    band: Band
    created_at: datetime


class Speaker(Result):
    speaker_id: str = Field(examples=["linda"])
    name: str | None = Field(examples=["Linda"])
    group: str | None = Field(examples=["customers"])
    speech_seconds: float = Field(examples=[21.4])
    more_speech_seconds: float = Field(
        description="How much more speech would still improve the voiceprint.", examples=[8.6]
    )
    samples: list[Sample]
    consent: str | None = Field(examples=["Form C-12, signed in the app"])
    consent_recorded_at: datetime | None
    expires_at: datetime | None
    created_at: datetime
    failed_attempts: int
    locked_until: datetime | None


class Enrolment(Speaker):
    quality: Quality = Field(description="Of the request's speech as a whole.")
    heard: list[SpeechSpan | None] = Field(
        description="For each file in order; null for one that held no speech and was left out."
    )
    similar_speakers: list[Candidate] = Field(
        description="Others who sound the same. Shown to keys that may identify.", examples=[[]]
    )


class SpeakerPage(Result):
    speakers: list[Speaker]
    next_cursor: str | None


class AuditEvent(Result):
    event_id: str
    time: datetime
    action: str = Field(examples=["verify"])
    key_id: str = Field(examples=["administrator"])
    speaker_id: str | None
    request_id: str | None = None
    subject: str | None = Field(
        None, description="The sample, key or call that was acted on, or `retry`."
    )
    model: str | None = None
    score: float | None = None
    threshold: float | None = None
    accepted: bool | None = None
    reasons: list[str] = []
    dry_run: bool = False
    force: bool = False


class AuditPage(Result):
    events: list[AuditEvent]
    next_cursor: str | None
