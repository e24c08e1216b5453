"""`voxprint enrol --folder`.

Each speaker is one request, and so is enrolled whole or not at all. Resuming then needs no state of
its own: it skips whoever the service already has.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import typer

from app.cli.client.answers import Answer
from app.cli.client.connection import (
    MAX_FILES_PER_REQUEST,
    Connection,
    Fields,
    Refusal,
    failure,
    speaker_path,
)
from app.cli.client.options import name_skipped
from app.cli.printing import counted, note, print_facts, print_headline, print_table
from app.errors import InvalidRequest, NoSpeech, VoxprintError
from app.lab.corpus import read_corpus
from app.lab.parallel import in_parallel

# How the service says which of a request's files it objects to.
_ABOUT_ONE_FILE = re.compile(r"File (\d+) of \d+: (.*)")


@dataclass
class Outcome:
    speaker_id: str
    status: str = "not_enrolled"
    refused: list[dict[str, str]] = field(default_factory=list)
    n_spare_files: int = 0

    def refuse(self, files: Sequence[Path], error: VoxprintError | OSError) -> None:
        about = {"speaker_id": self.speaker_id} | failure(error)
        self.refused += [{"file": str(file)} | about for file in files]


def files_by_speaker(root: Path, first_session: bool) -> dict[str, Sequence[Path]]:
    """The files named `enrol*`. Where none is named `enrol*` or `probe*`, all of a speaker's."""
    chosen: dict[str, Sequence[Path]] = {}
    speakers = read_corpus(root)
    taken = [file for speaker in speakers for file in speaker.files]
    name_skipped(root, taken, "it is not audio in a speaker's folder")
    for speaker in speakers:
        is_split = any(file.name.lower().startswith(("enrol", "probe")) for file in speaker.files)
        chosen[speaker.name] = speaker.enrolment if is_split or first_session else speaker.files
    return chosen


def enrol_all(
    service: Connection, people: Mapping[str, Sequence[Path]], fields: Fields, n_jobs: int
) -> dict[str, Any]:
    finished: list[Outcome] = []

    def job(speaker_id: str) -> Outcome:
        finished.append(outcome := _enrol(service, speaker_id, people[speaker_id], fields))
        return outcome

    try:
        outcomes = list(in_parallel(job, list(people), n_jobs, "Enrolling"))
    except BaseException:
        # The run that resumes this one skips these speakers, and so cannot report their files.
        for refusal in (refusal for outcome in finished for refusal in outcome.refused):
            note(f"Refused {refusal['file']}: {refusal['detail']}")
        raise
    statuses = ("enrolled", "already_enrolled", "not_enrolled", "nothing_to_enrol")
    return {
        **{name: [o.speaker_id for o in outcomes if o.status == name] for name in statuses},
        "spare_files": sum(o.n_spare_files for o in outcomes if o.status == "enrolled"),
        "refused": [refusal for outcome in outcomes for refusal in outcome.refused],
    }


def print_report(report: Answer) -> None:
    def speakers(status: str, why: str) -> str | None:
        return f"{counted(len(report[status]), 'speaker')} {why}" if report[status] else None

    n_spare = report["spare_files"]
    is_whole = not report["not_enrolled"]
    print_headline("Enrolled", counted(len(report["enrolled"]), "speaker"), is_good=is_whole)
    print_facts(
        {
            "Skipped": [
                speakers("already_enrolled", "already enrolled"),
                speakers("nothing_to_enrol", "with probes only"),
                f"{counted(n_spare, 'file')} beyond what an enrolment takes" if n_spare else None,
            ],
            "Failed": ", ".join(report["not_enrolled"]) or None,
        }
    )
    if refused := report["refused"]:
        typer.echo(f"\n{counted(len(refused), 'file')} refused:")
        rows = [(each["file"], each["code"], each["detail"]) for each in refused]
        print_table(["File", "Code", "Why"], rows)


def _enrol(service: Connection, speaker_id: str, files: Sequence[Path], fields: Fields) -> Outcome:
    if not files:
        return Outcome(speaker_id, "nothing_to_enrol")
    outcome = Outcome(speaker_id)
    try:
        if _is_enrolled(service, speaker_id):
            return Outcome(speaker_id, "already_enrolled")
    except (Refusal, InvalidRequest) as error:
        if error.code != InvalidRequest.code:
            raise
        outcome.refuse(files, error)
        return outcome

    left = _thinned(_readable(files, outcome), MAX_FILES_PER_REQUEST, outcome)
    while left:
        try:
            answer = service.upload("/speakers", left, {**fields, "speaker_id": speaker_id})
        except Refusal as refusal:
            if refusal.code == "speaker_exists":
                return Outcome(speaker_id, "already_enrolled")
            if not refusal.is_about_audio:
                raise
            left = _worth_another_try(left, refusal, outcome)
        else:
            silent = [file for file, heard in zip(left, answer["heard"], strict=True) if not heard]
            outcome.refuse(silent, NoSpeech("No speech was found in it."))
            outcome.status = "enrolled"
            break
    return outcome


def _is_enrolled(service: Connection, speaker_id: str) -> bool:
    try:
        service.get(speaker_path(speaker_id))
    except Refusal as refusal:
        if refusal.code == "speaker_not_found":
            return False
        raise
    return True


def _readable(files: Sequence[Path], outcome: Outcome) -> list[Path]:
    readable = []
    for file in files:
        try:
            file.open("rb").close()
        except OSError as error:
            outcome.refuse([file], error)
        else:
            readable.append(file)
    return readable


def _thinned(files: list[Path], n_most: int, outcome: Outcome) -> list[Path]:
    """Evenly spread, so that every recording session has its share."""
    n_kept = min(len(files), n_most)
    outcome.n_spare_files += len(files) - n_kept
    return [files[index * len(files) // n_kept] for index in range(n_kept)]


def _worth_another_try(files: list[Path], refusal: Refusal, outcome: Outcome) -> list[Path]:
    named = _ABOUT_ONE_FILE.fullmatch(str(refusal))
    reason = Refusal(refusal.status, refusal.code, named[2]) if named else refusal
    # `no_speech` names the last file, but is raised only when all of them are silent.
    if named and refusal.code != NoSpeech.code:
        culprit = files[int(named[1]) - 1]
        outcome.refuse([culprit], reason)
        return [file for file in files if file != culprit]
    if refusal.code == "too_large" and len(files) > 1:
        return _thinned(files, len(files) // 2, outcome)
    outcome.refuse(files, reason)
    return []
