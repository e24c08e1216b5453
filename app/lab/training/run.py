"""Trains a model of any kind into a folder, then fits its cohort and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from app.errors import InvalidRequest, SetupError
from app.lab.calibration.fitting import require_speakers
from app.lab.conditions import SIMULATED, Sounds
from app.lab.corpus import Speaker
from app.lab.material import read_voice, spread
from app.lab.training.backend import split_speakers, write_backend
from app.lab.training.classical import fit_classical
from app.lab.training.cohort import MIN_COHORT_SPEAKERS
from app.lab.training.folders import staged
from app.models.registry import KINDS, model_class
from app.scoring.calibration import Calibration

NETWORK_KIND = "neural"
# Calibration files read before training, to find out whether they need a channel.
_N_TRIED = 10


@dataclass(frozen=True)
class Training:
    """Without a `calibration_corpus`, some of `corpus`'s speakers are set aside for it."""

    kind: str
    corpus: Path
    calibration_corpus: Path | None = None
    sounds: Sounds = SIMULATED
    seed: int = 0
    #: A classical kind's parameters, or the keyword arguments of `train_network`.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    channel: int | None = None

    def run(self, destination: Path) -> Calibration:
        """`destination` changes only on success. A network resumes from a file beside it."""
        checkpoint = destination.resolve().with_name(
            f".{destination.resolve().name}.checkpoint.npz"
        )
        speakers, tested = split_speakers(self.corpus, self.calibration_corpus, self.channel)
        # Checked now, since training may take hours.
        require_speakers(sum(bool(each.enrolment) for each in tested), "have a file to enrol")
        for speaker in spread(tested, _N_TRIED):
            read_voice(speaker.files[0], speaker.channel)
        if len(speakers) < MIN_COHORT_SPEAKERS:
            raise SetupError(
                f"{self.corpus} has {len(speakers)} speakers who are not in the calibration "
                f"corpus. Training needs at least {MIN_COHORT_SPEAKERS}, and better hundreds."
            )
        corpus = self.calibration_corpus or self.corpus
        with staged(destination) as folder:
            if self.kind == NETWORK_KIND:
                self._train_network(speakers, folder, checkpoint)
            else:
                fit_classical(self.kind, folder, speakers, self.parameters, self.sounds, self.seed)
            calibration = write_backend(folder, speakers, tested, corpus, self.sounds, self.seed)
        checkpoint.unlink(missing_ok=True)
        return calibration

    def _train_network(self, speakers: Sequence[Speaker], folder: Path, checkpoint: Path) -> None:
        try:
            from app.lab.network.training import train_network
        except ModuleNotFoundError as error:
            raise SetupError(
                f"Training a network needs {error.name}. Install Voxprint's `train` extra."
            ) from None
        train_network(
            speakers, folder, checkpoint, sounds=self.sounds, seed=self.seed, **self.parameters
        )


def parameters_for(
    kind: str, recipe: str, overrides: Mapping[str, Any], steps: int | None = None
) -> dict[str, Any]:
    """A recipe with the user's changes."""
    if kind not in KINDS:
        raise InvalidRequest(f"There is no kind of model {kind!r}. Choose from {', '.join(KINDS)}.")
    if kind == NETWORK_KIND:
        if overrides or recipe != "tuned":
            raise InvalidRequest("--recipe and --set are for the classical models. Use --steps.")
        return {"steps": steps} if steps else {}
    if steps:
        raise InvalidRequest(f"--steps is for a network. Change {kind} with --set NAME=VALUE.")
    classical = cast(Any, model_class(kind))
    if recipe not in classical.RECIPES:
        raise InvalidRequest(f"The {kind} model has no {recipe} recipe.")
    return classical.parse({**classical.RECIPES[recipe], **overrides}).model_dump()
