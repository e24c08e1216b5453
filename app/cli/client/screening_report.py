"""The results of identifying many recordings, as a table and as CSV."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

from app.cli.client.screening import Result
from app.cli.printing import counted, plain, print_table
from app.lab.spreadsheets import csv_rows

_COLUMNS = (
    *("file", "channel", "speaker_id", "best_candidate", "score", "threshold"),
    *("false_accept_rate", "model", "speech_seconds", "end_seconds", "heard_at", "code", "detail"),
)


def saved_as_csv(results: Iterable[Result], path: Path) -> Iterator[Result]:
    """Writes each row as it comes, so that an interrupted run keeps what it found."""
    with csv_rows(path) as write:
        write(_COLUMNS)
        for result in results:
            cells = map(_row(result).get, _COLUMNS)
            write(plain(cell) if isinstance(cell, str) else cell for cell in cells)
            yield result


def print_report(results: Sequence[Result]) -> None:
    print_table(
        ["File", "Channel", "Speaker", "Score", "Threshold", "Note"],
        [_table_row(_row(result)) for result in results],
    )
    answers = [result.answer for result in results if result.answer]
    n_files = len({result.file for result in results})
    named = {(result.speaker_id, result.file) for result in results if result.speaker_id}
    n_named = len({file for _, file in named})
    typer.echo(f"\nSomeone was named in {n_named:,} of {counted(n_files, 'file')}.")
    for speaker_id, n in Counter(speaker_id for speaker_id, _ in sorted(named)).most_common():
        typer.echo(f"  {plain(speaker_id)}: {counted(n, 'file')}")
    if partial := {r.file for r in results if r.answer and r.answer["cut_short"]}:
        typer.echo(
            f"Only the start of {counted(len(partial), 'file')} was heard. To go through the "
            "whole of each, add --window-seconds 30."
        )
    if (by_chance := sum(answer["false_accept_rate"] for answer in answers)) >= 0.1:
        typer.echo(
            f"Strangers alone would give about {by_chance:.1f} matches in this many searches. "
            "A lower --false-accept-rate gives fewer."
        )


def _row(result: Result) -> dict[str, Any]:
    row: dict[str, Any] = {"file": str(result.file), "channel": result.channel}
    if (answer := result.answer) is None:
        return row | (result.error or {})
    row |= {name: answer[name] for name in _COLUMNS if name in answer}
    if candidates := answer["candidates"]:
        row |= {"best_candidate": candidates[0]["speaker_id"], "score": candidates[0]["score"]}
    row["code"] = " ".join([*answer["reasons"], *["cut_short"] * answer["cut_short"]])
    row["heard_at"] = "; ".join(
        f"{segment['speaker_id']} {segment['start_seconds']:.1f}-{segment['end_seconds']:.1f}"
        for segment in answer["segments"] or []
        if segment["speaker_id"]
    )
    return row


def _table_row(row: dict[str, Any]) -> list[object]:
    where = [row["file"], row["channel"]]
    if "threshold" not in row:
        return [*where, "", "", "", f"{row['code']}: {row['detail']}"]
    score = f"{row['score']:.2f}" if "score" in row else ""
    remark = row["heard_at"] or row["code"].removeprefix("below_threshold").strip()
    return [*where, row["speaker_id"] or "(nobody)", score, f"{row['threshold']:.2f}", remark]
