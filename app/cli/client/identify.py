"""`voxprint identify`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.client import options
from app.cli.client.answers import REJECTED_EXIT_CODE, Answer, decision_facts
from app.cli.client.connection import connect
from app.cli.outputs import check_writable
from app.cli.printing import counted, print_facts, print_headline, print_json, print_table
from app.errors import InvalidRequest


def identify(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Recordings, or folders.")],
    group: Annotated[str | None, typer.Option(help="Search this group only.")] = None,
    speaker: Annotated[
        list[str] | None, typer.Option(help="Search these speakers only. Repeat for each.")
    ] = None,
    top_k: Annotated[int | None, typer.Option(help="Candidates.", show_default="5")] = None,
    window_seconds: Annotated[
        float | None, typer.Option(help="Say who spoke when, in windows this long.")
    ] = None,
    each_channel: Annotated[
        bool, typer.Option("--each-channel", help="Identify every channel by itself.")
    ] = False,
    csv: Annotated[
        Path | None, typer.Option(help="Write a row for each recording or channel to this file.")
    ] = None,
    model: options.Model = None,
    threshold: options.Threshold = None,
    false_accept_rate: options.FalseAcceptRate = None,
    dry_run: options.DryRun = False,
    channel: options.Channel = None,
    start_seconds: options.StartSeconds = None,
    end_seconds: options.EndSeconds = None,
    encoding: options.Encoding = None,
    sample_rate: options.SampleRate = None,
    url: options.Url = None,
    jobs: options.Jobs = options.DEFAULT_JOBS,
    as_json: options.AsJson = False,
) -> None:
    """Find who is speaking. Exits with 0 if anyone is named, 1 if nobody, 2 on an error."""
    fields = options.request_fields(context, "group", "top_k", "window_seconds")
    fields["speaker_ids"] = speaker
    if each_channel and channel is not None:
        raise InvalidRequest("Give --channel or --each-channel, not both.")

    if len(paths) > 1 or paths[0].is_dir() or each_channel or csv:
        from app.cli.client import screening, screening_report

        files = options.recordings_in(paths)
        if csv and csv.suffix.lower() != ".csv" and csv.is_file():
            raise InvalidRequest(f"--csv would overwrite {str(csv)!r}. Give it a .csv file.")
        check_writable(csv)
        with connect(url, as_json) as service:
            # A wrong address or key fails here, before an earlier report is overwritten.
            service.get("/models")
            results = screening.screen(service, files, fields, each_channel, jobs)
            done = list(screening_report.saved_as_csv(results, csv) if csv else results)
        if as_json:
            print_json([result.as_json() for result in done])
        else:
            screening_report.print_report(done)
        screening.require_all_screened(done)
        is_named = any(result.speaker_id for result in done)
    else:
        with connect(url, as_json) as service:
            answer = service.upload("/identify", paths, fields)
        (print_json if as_json else _print_identification)(answer)
        is_named = answer["speaker_id"] is not None
    if not is_named:
        raise typer.Exit(REJECTED_EXIT_CODE)


def _print_identification(answer: Answer) -> None:
    among = f"among {counted(answer['searched'], 'speaker')}"
    if answer["speaker_id"]:
        print_headline("Identified", f"{answer['speaker_id']} {among}", is_good=True)
    else:
        print_headline("Nobody", f"recognised {among}", is_good=False)
    print_facts(decision_facts(answer))
    if candidates := answer["candidates"]:
        typer.echo()
        rows = [(each["speaker_id"], f"{each['score']:.2f}") for each in candidates]
        print_table(["Candidate", "Score"], rows)
    if segments := answer["segments"]:
        typer.echo()
        print_table(["From s", "To s", "Speaker", "Score"], map(_segment_row, segments))


def _segment_row(segment: Answer) -> list[str]:
    times = [f"{segment[edge]:.1f}" for edge in ("start_seconds", "end_seconds")]
    if segment["speaker_id"] is None:
        return [*times, "(nobody)", ""]
    return [*times, segment["speaker_id"], f"{segment['score']:.2f}"]
