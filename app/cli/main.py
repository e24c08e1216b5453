"""The command table and the one place where errors become exit codes."""

import logging
import sys
import traceback

import typer

from app.cli.analyze import analyze
from app.cli.backup import backup, restore
from app.cli.calibrate import calibrate
from app.cli.client.enrol import enrol
from app.cli.client.identify import identify
from app.cli.client.speakers import speakers
from app.cli.client.verify import verify
from app.cli.evaluate import evaluate
from app.cli.keys import keys
from app.cli.models import models
from app.cli.papers import papers
from app.cli.serve import serve
from app.cli.train import train
from app.errors import VoxprintError

ERROR_EXIT_CODE = 2

cli = typer.Typer(
    help="Self-hosted speaker verification and identification.",
    no_args_is_help=True,
    add_completion=False,
    # Tracebacks with local variables would print keys.
    pretty_exceptions_enable=False,
)

cli.command()(serve)
cli.command()(enrol)
cli.command()(verify)
cli.command()(identify)
cli.add_typer(speakers, name="speakers")
cli.add_typer(keys, name="keys")
cli.add_typer(models, name="models")
cli.command()(backup)
cli.command()(restore)
cli.command()(analyze)
cli.command()(evaluate)
cli.command()(papers)
cli.command()(calibrate)
cli.command()(train)


def main() -> None:
    # Or the first library to log would choose the form of our warnings.
    logging.basicConfig(format="%(message)s")
    try:
        cli()
    except (VoxprintError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(ERROR_EXIT_CODE)
    except Exception:
        # Python's own exit code, 1, would read as a rejected voice.
        traceback.print_exc()
        sys.exit(ERROR_EXIT_CODE)
