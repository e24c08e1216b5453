"""`voxprint verify`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.client import options
from app.cli.client.answers import REJECTED_EXIT_CODE, decision_facts
from app.cli.client.connection import connect
from app.cli.printing import print_facts, print_headline, print_json


def verify(
    context: typer.Context,
    speaker_id: Annotated[str, typer.Argument(help="Who the speaker claims to be.")],
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A recording.")],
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
    as_json: options.AsJson = False,
) -> None:
    """Check a claimed speaker. Exits with 0 if accepted, 1 if rejected, 2 on an error."""
    with connect(url, as_json) as service:
        answer = service.upload("/verify", [file], options.request_fields(context, "speaker_id"))
    is_accepted = answer["accepted"]
    if as_json:
        print_json(answer)
    else:
        claim = f"as {answer['speaker_id']}{' (dry run)' if dry_run else ''}"
        print_headline("Accepted" if is_accepted else "Rejected", claim, is_good=is_accepted)
        print_facts({"Score": f"{answer['score']:.2f}"} | decision_facts(answer))
    if not is_accepted:
        raise typer.Exit(REJECTED_EXIT_CODE)
