"""Which recordings enrol, which test, and which of them meet in a trial."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.errors import SetupError
from app.lab.corpus import Speaker
from app.lab.speaker_table import read_sexes, read_text

_LABELS = {"1": True, "target": True, "0": False, "nontarget": False}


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
    """VoxCeleb's format: `1 A.wav B.wav` for one speaker and `0 A.wav C.wav` for two.

    Paths start from `root`, and their first folder is the speaker. The first file enrols.
    """
    claims: dict[str, dict[str, bool]] = defaultdict(dict)
    for number, line in enumerate(read_text(trial_list).splitlines(), 1):
        fields = line.strip().split("\t") if "\t" in line.strip() else line.split()
        if not fields:
            continue
        if len(fields) != 3 or fields[0] not in _LABELS:
            raise SetupError(
                f"Line {number} of {trial_list} is {line[:80]!r}. Expected 1 or 0 and two paths, "
                "such as '1 alice/a.wav alice/b.wav'."
            )
        claims[fields[2]][fields[1]] = _LABELS[fields[0]]
    if {label for listed in claims.values() for label in listed.values()} != {True, False}:
        raise SetupError(f"{trial_list} needs both target (1) and impostor (0) trials.")
    enrolled = sorted({name for listed in claims.values() for name in listed})
    speaker = {name: Path(name).parts[0] for name in [*enrolled, *claims]}
    if missing := [name for name in speaker if not (root / name).is_file()]:
        raise SetupError(
            f"{len(missing)} of the files in {trial_list} are missing, such as "
            f"{root / missing[0]}. Give the folder that the list's paths start from."
        )
    sex = read_sexes(root, list(set(speaker.values()))).get
    return Plan(
        [Enrolment(name, speaker[name], sex(speaker[name]), (root / name,)) for name in enrolled],
        [ProbeFile(root / n, speaker[n], sex(speaker[n]), listed) for n, listed in claims.items()],
        identifies=False,
    )
