"""Which recordings enrol, which test, and which of them meet in a trial."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.errors import SetupError
from app.lab.corpus import Speaker
from app.lab.speaker_table import read_sexes
from app.lab.spreadsheets import read_rows

_LABELS = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "target"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "nontarget"], False),
}


@dataclass(frozen=True)
class Enrolment:
    name: str
    speaker: str
    sex: str | None
    files: tuple[Path, ...]


@dataclass(frozen=True)
class ProbeFile:
    """`claims` maps the names of the enrolments to try to whether each is this speaker's.

    Without it, the probe is tried against every enrolment. `sequel` is joined to the file's end.
    """

    path: Path
    speaker: str
    sex: str | None
    claims: Mapping[str, bool] | None = None
    sequel: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Plan:
    """`identifies` says that each probe meets every speaker, so that top-1 has a meaning."""

    enrolments: Sequence[Enrolment]
    probes: Sequence[ProbeFile]
    identifies: bool = True


def plan_of(speakers: Sequence[Speaker]) -> Plan:
    """Every probe against every enrolled speaker."""
    enrolled = [speaker for speaker in speakers if speaker.enrolment]
    if not any(speaker.probes for speaker in enrolled):
        raise SetupError(
            "No speaker has both something to enrol and something to test. Name files enrol* and "
            "probe*, or give speakers two sessions: two subfolders, or two files outside any."
        )
    if len(speakers) < 2:
        raise SetupError("The corpus has one speaker, so there are no impostors. Add another.")
    return Plan(
        [Enrolment(each.name, each.name, each.sex, each.enrolment) for each in enrolled],
        [ProbeFile(path, each.name, each.sex) for each in speakers for path in each.probes],
    )


def read_trial_list(trial_list: Path, root: Path) -> Plan:
    """VoxCeleb's `1 A.wav B.wav` or Kaldi's `A.wav B.wav target`. The first file enrols.

    Paths start from `root`. The first folder in which they differ is the speaker.
    """
    claims: dict[str, dict[str, bool]] = defaultdict(dict)
    for number, row in enumerate(read_rows(trial_list, _trial), 1):
        if trial := _trial(row):
            is_target, enrolment, probe = trial
            claims[probe][enrolment] = is_target
        elif any(row) and not (number == 1 and _is_heading(row)):
            raise SetupError(
                f"Line {number} of {trial_list} is {' '.join(row)[:80]!r}. Expected 1 or 0 and "
                "two paths, such as '1 alice/a.wav alice/b.wav'."
            )
    if {label for listed in claims.values() for label in listed.values()} != {True, False}:
        raise SetupError(f"{trial_list} needs both target (1) and impostor (0) trials.")
    enrolled = sorted({name for listed in claims.values() for name in listed})
    paths = {name: Path(os.path.normpath(root.absolute() / name)) for name in [*enrolled, *claims]}
    if missing := [name for name in paths if not (root / name).is_file()]:
        raise SetupError(
            f"{len(missing)} of the files in {trial_list} are missing, such as "
            f"{root / missing[0]}. Give the folder that the list's paths start from."
        )
    depth = len(Path(os.path.commonpath([path.parent for path in paths.values()])).parts)
    speaker = {name: path.parts[depth] for name, path in paths.items()}
    sex = read_sexes(root, list(set(speaker.values()))).get
    return Plan(
        [Enrolment(name, speaker[name], sex(speaker[name]), (root / name,)) for name in enrolled],
        [ProbeFile(root / n, speaker[n], sex(speaker[n]), listed) for n, listed in claims.items()],
        identifies=False,
    )


def _trial(row: Sequence[str]) -> tuple[bool, str, str] | None:
    """Whether the row's two files are of one speaker, and their names."""
    match [cell for cell in row if cell]:
        case [label, enrolment, probe] if label.lower() in _LABELS:
            return _LABELS[label.lower()], enrolment, probe
        case [enrolment, probe, label] if label.lower() in _LABELS:
            return _LABELS[label.lower()], enrolment, probe
    return None


def _is_heading(row: Sequence[str]) -> bool:
    return sum(map(bool, row)) == 3 and not any(Path(cell).suffix for cell in row)
