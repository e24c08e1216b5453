"""Every setting, read from `VOXPRINT_…` environment variables or a `.env` file."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Self

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.errors import SetupError

_PREFIX, _ENV_FILE = "VOXPRINT_", Path(".env")
# Read by `keys rotate` and by the tests.
_OTHER_VARIABLES = ("VOXPRINT_NEW_ENCRYPTION_KEY", "VOXPRINT_TEST_")

Secret = Annotated[SecretStr, Field(min_length=16)]
FalseAcceptRate = Annotated[float, Field(ge=1e-9, le=0.5)]
Threshold = Annotated[float, Field(ge=-1e6, le=1e6)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_file=_ENV_FILE,
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        allow_inf_nan=False,
    )

    data_dir: Path = Field(
        default_factory=lambda: user_data_path("voxprint", appauthor=False),
        description="Holds the SQLite file, generated keys and added models.",
    )
    database_url: SecretStr | None = Field(
        default=None,
        description="`postgresql://…` or `sqlite:///…`. Unset: SQLite in the data folder.",
    )
    api_key: Secret | None = Field(
        default=None, description="The administrator's key. Unset: generated into `api.key`."
    )
    encryption_key: Secret | None = Field(
        default=None,
        description="Any long secret. Required with PostgreSQL; with SQLite, generated into "
        "`encryption.key` when unset.",
    )
    url: str = Field(
        default="http://127.0.0.1:8000", description="The service that the client commands call."
    )
    librispeech_url: str = Field(
        default="https://www.openslr.org/resources/12",
        description="Where `voxprint models add` gets its corpus, unless it is given one.",
    )

    models: Annotated[list[str], NoDecode] = Field(
        default=["neural", "gmm", "gaussian", "fbm"],
        min_length=1,
        description="Comma-separated. Enrolment builds each; the first is the default.",
    )
    false_accept_rate: FalseAcceptRate = Field(
        default=0.01, description="Sets each model's threshold."
    )
    threshold: Threshold | None = Field(
        default=None, description="A fixed threshold on the score, instead of a false-accept rate."
    )

    max_failed_attempts: int = Field(
        default=5,
        ge=0,
        description="Per speaker, in a row, before a growing delay. 0 turns it off.",
    )
    reject_reused_audio: bool = Field(
        default=True, description="Refuse audio that was heard before."
    )
    reuse_history: int = Field(
        default=500,
        ge=1,
        description="Accepted attempts per speaker that the reuse guard remembers.",
    )
    keep_audio: bool = Field(
        default=True,
        description="Keep enrolment speech, encrypted, so that voiceprints can be rebuilt.",
    )
    audit_retention_days: float = Field(
        default=365, ge=0, description="Older audit events are deleted. 0 keeps them for ever."
    )

    min_enrol_seconds: float = Field(
        default=3, ge=0.1, description="Least speech to enrol a speaker."
    )
    min_verify_seconds: float = Field(
        default=0.2, ge=0.1, description="Least speech to decide, or to add a sample."
    )
    max_enrol_seconds: float = Field(
        default=120, ge=1, description="Most speech used per enrolment."
    )
    max_verify_seconds: float = Field(
        default=60, ge=1, description="Most speech used per decision."
    )
    max_upload_mb: float = Field(default=200, gt=0, description="Largest request, in megabytes.")
    max_audio_minutes: float = Field(default=60, gt=0, description="Most audio read per request.")
    max_queued_requests: int = Field(
        default=32, ge=1, description="Audio requests that one worker holds before it answers 503."
    )
    max_calls: int = Field(
        default=100, ge=1, description="Live calls that one worker takes at once."
    )
    call_idle_seconds: float = Field(
        default=30, gt=0, description="A call that sends no audio is closed."
    )
    ticket_seconds: float = Field(
        default=60,
        gt=0,
        le=3600,
        description="How long a ticket for a live call can wait to be used.",
    )

    @field_validator("models", mode="before")
    @classmethod
    def _split_names(cls, value: object) -> object:
        if isinstance(value, str):
            return list(dict.fromkeys(value.replace(",", " ").split()))
        return value

    @field_validator("data_dir")
    @classmethod
    def _expand_home(cls, value: Path) -> Path:
        return value.expanduser()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.threshold is not None and "false_accept_rate" in self.model_fields_set:
            raise ValueError("set VOXPRINT_THRESHOLD or VOXPRINT_FALSE_ACCEPT_RATE, not both")
        if self.min_enrol_seconds > self.max_enrol_seconds:
            raise ValueError("VOXPRINT_MIN_ENROL_SECONDS is above VOXPRINT_MAX_ENROL_SECONDS")
        if self.min_verify_seconds > self.max_verify_seconds:
            raise ValueError("VOXPRINT_MIN_VERIFY_SECONDS is above VOXPRINT_MAX_VERIFY_SECONDS")
        return self


def load_settings() -> Settings:
    """Read the settings. A bad one is named without its value, which may be a secret."""
    try:
        return Settings()
    except UnicodeError:
        raise SetupError(f"{_ENV_FILE.resolve()} is not in UTF-8. Save it as UTF-8.") from None
    except ValidationError as error:
        problems = [
            f"VOXPRINT_{str(problem['loc'][0]).upper()}: {problem['msg']}"
            if problem["loc"]
            else problem["msg"]
            for problem in error.errors()
        ]
        raise SetupError("; ".join(problems)) from None


def mistyped_settings() -> list[str]:
    """A warning for each `VOXPRINT_…` variable that is no setting. Call `load_settings` first."""
    known = [_PREFIX + name.upper() for name in Settings.model_fields]
    given = [*os.environ, *dotenv_values(_ENV_FILE, encoding="utf-8-sig")]
    return [
        f"{name!r} is no setting, and is ignored. "
        f"The nearest is {get_close_matches(name, known, n=1, cutoff=0)[0]}."
        for name in sorted({name.upper() for name in given} - set(known))
        if name.startswith(_PREFIX) and not name.startswith(_OTHER_VARIABLES)
    ]
