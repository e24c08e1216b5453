"""`voxprint enrol`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.client import options
from app.cli.client.answers import REJECTED_EXIT_CODE, Answer
from app.cli.client.connection import MAX_FILES_PER_REQUEST, connect, speaker_path
from app.cli.printing import counted, print_facts, print_headline, print_json
from app.errors import InvalidRequest

_DETAILS = ("name", "group", "consent", "expires_at")


def enrol(
    context: typer.Context,
    speaker_id: Annotated[str | None, typer.Argument(help="Your id for the person.")] = None,
    files: Annotated[
        list[Path] | None, typer.Argument(exists=True, help="Their recordings, or a folder.")
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Add samples to an enrolled speaker.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace an enrolled speaker's samples.")
    ] = False,
    folder: Annotated[
        Path | None,
        typer.Option(help="Enrol each subfolder as a speaker. Run it again to resume."),
    ] = None,
    first_session: Annotated[
        bool,
        typer.Option("--first-session", help="With --folder: keep later sessions for testing."),
    ] = False,
    name: Annotated[str | None, typer.Option(help="The person's name.")] = None,
    group: Annotated[str | None, typer.Option(help="A tenant or watchlist.")] = None,
    consent: Annotated[str | None, typer.Option(help="How consent was given.")] = None,
    expires_at: Annotated[str | None, typer.Option(help="When to erase them: ISO 8601.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it sounds like more than one person.")
    ] = False,
    channel: options.Channel = None,
    start_seconds: options.StartSeconds = None,
    end_seconds: options.EndSeconds = None,
    encoding: options.Encoding = None,
    sample_rate: options.SampleRate = None,
    url: options.Url = None,
    jobs: options.Jobs = options.DEFAULT_JOBS,
    as_json: options.AsJson = False,
) -> None:
    """Enrol a person from recordings, or a folder of people."""
    fields = options.request_fields(context, "force", *_DETAILS)
    if folder:
        from app.cli.client import bulk_enrolment

        if speaker_id or name or add or replace:
            raise InvalidRequest(
                "--folder takes each id from a subfolder's name. Leave out the id, the files, "
                "--name, --add and --replace."
            )
        people = bulk_enrolment.files_by_speaker(folder, first_session)
        with connect(url, as_json) as service:
            report = bulk_enrolment.enrol_all(service, people, fields, jobs)
        (print_json if as_json else bulk_enrolment.print_report)(report)
        raise typer.Exit(REJECTED_EXIT_CODE if report["refused"] else 0)

    if not speaker_id or not files or first_session:
        raise InvalidRequest(
            "Give an id and recordings, as in `voxprint enrol linda a.wav b.wav`, or a corpus, as "
            "in `voxprint enrol --folder DIR [--first-session]`."
        )
    if add and replace:
        raise InvalidRequest("Give --add or --replace, not both.")
    if (add or replace) and any(fields[detail] is not None for detail in _DETAILS):
        raise InvalidRequest(
            "--add and --replace change samples only. Leave out the speaker's other details."
        )
    files = options.recordings_in(files)
    if len(files) > MAX_FILES_PER_REQUEST:
        raise InvalidRequest(
            f"These are {len(files)} files, and one enrolment takes {MAX_FILES_PER_REQUEST}. "
            "Half a minute of speech is ample: choose fewer."
        )
    with connect(url, as_json) as service:
        if add or replace:
            path = f"{speaker_path(speaker_id)}/samples"
            answer = service.upload(path, files, fields, "PUT" if replace else "POST")
        else:
            answer = service.upload("/speakers", files, fields | {"speaker_id": speaker_id})
    if as_json:
        print_json(answer)
    else:
        _print_enrolment("Added to" if add else "Enrolled", answer, files)


def _print_enrolment(deed: str, answer: Answer, files: list[Path]) -> None:
    advice = list(answer["quality"]["advice"])
    if more_s := round(answer["more_speech_seconds"]):
        advice.append(f"{more_s} s more speech would improve the voiceprint: add it with --add.")
    print_headline(deed, answer["speaker_id"], is_good=True)
    print_facts(
        {
            "Name": answer["name"],
            "Group": answer["group"],
            "Speech": f"{answer['speech_seconds']:.1f} s in "
            + counted(len(answer["samples"]), "sample"),
            "No speech": [
                file for file, heard in zip(files, answer["heard"], strict=True) if not heard
            ],
            "Similar to": [
                f"{other['speaker_id']} (score {other['score']:.2f})"
                for other in answer["similar_speakers"]
            ],
            "Advice": advice,
        }
    )
