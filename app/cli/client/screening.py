"""Identifying many recordings, or each channel of them. A bad file does not stop the rest."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from app.cli.client.answers import Answer
from app.cli.client.connection import Connection, Fields, Refusal, failure
from app.cli.printing import counted
from app.errors import InvalidRequest, NoSpeech, NotEnoughSpeech, VoxprintError
from app.lab.parallel import in_parallel


@dataclass(frozen=True)
class Result:
    """Has an answer or an error."""

    file: Path
    channel: int | None
    answer: Answer | None = None
    error: dict[str, str] | None = None

    @property
    def speaker_id(self) -> str | None:
        return self.answer["speaker_id"] if self.answer else None

    @property
    def is_silent(self) -> bool:
        return bool(self.error and self.error["code"] in (NoSpeech.code, NotEnoughSpeech.code))

    def as_json(self) -> dict[str, Any]:
        where = {"file": str(self.file), "channel": self.channel}
        return {**where, "speaker_id": None, **(self.answer or {}), "error": self.error}


def screen(
    service: Connection, files: Sequence[Path], fields: Fields, each_channel: bool, n_jobs: int
) -> Iterator[Result]:
    def job(file: Path) -> list[Result]:
        channels = range(_count_channels(file)) if each_channel else [fields["channel"]]
        return [_identify(service, file, channel, fields) for channel in channels]

    return chain.from_iterable(in_parallel(job, files, n_jobs, "Identifying"))


def require_all_screened(results: Sequence[Result]) -> None:
    """A silent side of a call is no failure, as long as another side was heard."""
    heard = {result.file for result in results if result.answer}
    failed = {r.file for r in results if r.error and not (r.is_silent and r.file in heard)}
    if failed:
        raise VoxprintError(f"{counted(len(failed), 'file')} could not be screened.")


def _identify(service: Connection, file: Path, channel: int | None, fields: Fields) -> Result:
    try:
        answer = service.upload("/identify", [file], {**fields, "channel": channel})
    except (Refusal, OSError) as error:
        if isinstance(error, Refusal) and not error.is_about_audio:
            raise
        return Result(file, channel, error=failure(error))
    if not answer["searched"]:
        # Or every row would read as cleared.
        raise InvalidRequest("There is nobody to search. Check --group, or enrol someone first.")
    return Result(file, channel, answer)


def _count_channels(file: Path) -> int:
    """1 for a file that cannot be opened: the service says what is wrong with it."""
    from app.audio.decoding import AudioSource, read_windows

    with suppress(VoxprintError, OSError), file.open("rb") as audio:
        windows: Any = read_windows(AudioSource(audio), window_s=1, max_duration_s=math.inf)
        with closing(windows):
            for window in windows:
                return len(window)
    return 1
