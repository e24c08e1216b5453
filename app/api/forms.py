"""The fields of each request. An empty field counts as not given; an unknown one is an error."""

from typing import Annotated, Any, Literal

from fastapi import File, UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from app.api.fields import Identifier, Label, Moment, Note
from app.audio.decoding import AudioSource
from app.audio.pcm import Encoding
from app.service.admin.access import Permission
from app.service.decisions.policy import DecisionOptions
from app.settings import FalseAcceptRate, Threshold


def _must_be_file(value: object) -> object:
    if isinstance(value, str):
        raise ValueError("Send the file itself, not text or base64. With curl: -F audio=@clip.wav")
    return value


MULTIPART = File()
AudioFile = Annotated[UploadFile, BeforeValidator(_must_be_file)]
Seconds = Annotated[float, Field(ge=0, le=1e6)]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Reading(Form):
    """How to read the request's audio files."""

    channel: int | None = Field(None, ge=0, le=63, description="The channel to use, from 0.")
    start_seconds: Seconds | None = Field(None, description="Use the audio from here.")
    end_seconds: Seconds | None = Field(None, description="Use the audio up to here.")
    encoding: Encoding | None = Field(None, description="For audio without a header only.")
    sample_rate: int | None = Field(
        None, ge=8000, le=192_000, description="In Hz, for audio without a header only."
    )

    def source(self, audio: UploadFile) -> AudioSource:
        return AudioSource(
            audio.file,
            channel=self.channel,
            start_seconds=self.start_seconds,
            end_seconds=self.end_seconds,
            encoding=self.encoding,
            sample_rate_hz=self.sample_rate,
        )


class OneFile(Form):
    audio: AudioFile = Field(description="A recording in any common format.")


class AnalysisForm(Reading, OneFile):
    pass


class Details(Form):
    name: Label | None = Field(None, description="Stored encrypted.")
    group: Identifier | None = Field(None, description="A tenant or watchlist to search within.")
    consent: Note | None = Field(None, description="How consent was given. Stored encrypted.")
    expires_at: Moment | None = Field(
        None, description="When to erase the speaker: an ISO 8601 date or time, UTC by default."
    )

    def details(self) -> dict[str, Any]:
        given = self.model_dump(include=set(Details.model_fields), exclude_none=True)
        return given | ({"expires_at": self.expires_at.timestamp()} if self.expires_at else {})


class ChangeForm(Details):
    clear: list[Literal["name", "group", "consent", "expires_at"]] = Field(
        [], description="Fields to empty. In JSON, null does the same."
    )

    def details(self) -> dict[str, Any]:
        return dict.fromkeys(self.clear) | super().details()


class Files(Form):
    audio: list[AudioFile] = Field(min_length=1, description="Recordings of one person.")


class SampleForm(Reading, Files):
    force: bool = Field(
        False, description="Administrator: enrol despite `mixed_voices` or `different_voice`."
    )


class EnrolmentForm(Details, SampleForm):
    speaker_id: Identifier | None = Field(None, description="Generated if not given.")


class DecisionForm(Reading):
    model: Label | None = Field(None, description="One of GET /models; the first by default.")
    threshold: Threshold | None = Field(None, description="The score to reach.")
    false_accept_rate: FalseAcceptRate | None = Field(
        None, description="Instead of `threshold`: how often a stranger may pass, such as 0.001."
    )
    dry_run: bool = Field(
        False, description="Administrator: decide without the guards, and leave no mark on them."
    )

    def options(self, idempotency_key: str | None = None) -> DecisionOptions:
        return DecisionOptions(
            self.model, self.threshold, self.false_accept_rate, self.dry_run, idempotency_key
        )


class VerificationForm(DecisionForm, OneFile):
    speaker_id: Identifier = Field(description="Who the speaker claims to be.", examples=["linda"])


class IdentificationForm(DecisionForm, OneFile):
    group: Identifier | None = Field(None, description="Search this group only.")
    speaker_ids: list[Identifier] = Field(
        [],
        max_length=1000,
        description="Search these speakers only, under the guards. Repeat the field for each.",
    )
    top_k: int = Field(5, ge=1, le=1000, description="How many candidates to return.")
    window_seconds: float | None = Field(
        None,
        ge=1,
        le=60,
        description="Go through the whole recording in windows this long, and say who spoke when.",
    )


class ComparisonForm(DecisionForm):
    audio: list[AudioFile] = Field(min_length=2, max_length=2, description="Two recordings.")


class KeyForm(Form):
    label: Label | None = Field(None, description="What the key is for.")
    permissions: list[Permission] = Field([], description="Repeat the field for each.")
    group: Identifier | None = Field(None, description="Confine the key to this group.")
