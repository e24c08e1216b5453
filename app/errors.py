"""Every failure that a user can cause or cure. The message says what was found and what to do."""

from typing import ClassVar

#: The code of any other failure.
INTERNAL_ERROR = "internal_error"


class VoxprintError(Exception):
    """Base of the family. `code` is stable: programs branch on it."""

    code: ClassVar[str] = "error"


class RetryLater(VoxprintError):
    """The same request will work after a wait."""

    def __init__(self, message: str, retry_after_s: int = 1) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class SetupError(VoxprintError):
    """A setting, key, model folder or corpus that cannot be used."""

    code = "setup"


class InvalidRequest(VoxprintError):
    code = "invalid_request"


class Unauthorized(VoxprintError):
    code = "unauthorized"


class Forbidden(VoxprintError):
    code = "forbidden"


class NotFound(VoxprintError):
    code = "not_found"


class SpeakerNotFound(VoxprintError):
    code = "speaker_not_found"


class SpeakerExists(VoxprintError):
    code = "speaker_exists"


class DuplicateSample(VoxprintError):
    code = "duplicate_sample"


class EnrolmentNeeded(VoxprintError):
    code = "enrolment_needed"


class TooLarge(VoxprintError):
    code = "too_large"


class UnreadableAudio(VoxprintError):
    code = "unreadable_audio"


class NoSpeech(VoxprintError):
    code = "no_speech"

    def __init__(self, message: str, duration_s: float = 0.0) -> None:
        super().__init__(message)
        #: How much audio was searched.
        self.duration_s = duration_s


class NotEnoughSpeech(VoxprintError):
    code = "not_enough_speech"


class UnnaturalAudio(VoxprintError):
    code = "unnatural_audio"


class AmbiguousChannels(VoxprintError):
    code = "ambiguous_channels"


class MixedVoices(VoxprintError):
    code = "mixed_voices"


class DifferentVoice(VoxprintError):
    code = "different_voice"


class TooManyAttempts(RetryLater):
    code = "too_many_attempts"


class Busy(RetryLater):
    code = "busy"


class Rebuilding(RetryLater):
    code = "rebuilding"


class Unavailable(RetryLater):
    code = "unavailable"
