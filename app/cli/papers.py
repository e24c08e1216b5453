"""`voxprint papers`: both papers' experiments, rerun."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import Seed
from app.cli.outputs import check_writable
from app.cli.printing import print_tables
from app.errors import InvalidRequest


def papers(
    readers: Annotated[
        Path | None,
        typer.Option(help="Continuous speech, such as LibriSpeech: for fBm against the GMM."),
    ] = None,
    background: Annotated[
        Path | None,
        typer.Option(help="Other speakers, 20 of whom make the UBM. Default: some of --readers."),
    ] = None,
    words: Annotated[
        Path | None,
        typer.Option(help="Single words, such as Speech Commands: for the fractal dimension."),
    ] = None,
    output: Annotated[
        Path, typer.Option(help="A folder for report.html, results.json and the plots.")
    ] = Path("paper-results"),
    seed: Seed = 0,
) -> None:
    """Rerun the experiments of the two papers behind the classical models, and plot them."""
    from app.lab.corpus import read_corpus
    from app.lab.evaluation.variants import separate_background
    from app.lab.papers import petry, santana
    from app.lab.papers.findings import write_findings
    from app.lab.papers.words import read_words
    from app.settings import load_settings

    if not (readers or words):
        raise InvalidRequest("Give --readers, --words or both: each reruns one paper.")
    sayers = read_words(words) if words else []
    tested, others = separate_background(read_corpus(readers), background) if readers else ([], [])
    check_writable(output / "report.html")

    findings = [santana.rerun(tested, others, load_settings(), seed)] if readers else []
    findings += [petry.rerun(sayers, seed)] if words else []
    print_tables([table for each in findings for table in each.tables])
    corpora = {"Readers": readers, "Background": background, "Words": words}
    named = [f"{role}: {typer.format_filename(path)}." for role, path in corpora.items() if path]
    write_findings(output, " ".join([*named, f"Seed {seed}."]), findings)
    typer.echo(f"Wrote {typer.format_filename(output / 'report.html')}, with the plots beside it.")
