"""Which weights a model's name stands for, and what an upgrade asks of the operator."""

from dataclasses import dataclass, replace
from itertools import takewhile

from app.models.registry import find_model, models_in_use, predecessor_of
from app.scoring.scorer import Scorer
from app.settings import Settings
from app.store import samples
from app.store.calibrations import load_calibration
from app.store.database import Database

SUCCESSOR_SUFFIX = "-next"
_REMEDY = "Enrol afresh, or delete, those whom GET /models lists under it, and restart."


@dataclass(frozen=True)
class LoadedModel:
    scorer: Scorer
    #: What `voxprint calibrate --model` calls these weights.
    folder_name: str
    #: Why they do not have the place that they otherwise would.
    held_back: str | None = None
    #: The statistics fingerprint of the weights that they have replaced.
    replaced: str | None = None

    def notices(self, name: str, database: Database) -> list[str]:
        """What the operator should know of this model, which is served as `name`."""
        stored = load_calibration(database, self.scorer.statistics_fingerprint)
        command = f"Run `voxprint calibrate CORPUS --model {self.folder_name}`."
        notices = [self.held_back] if self.held_back else []
        if self.scorer.with_stored_calibration(stored).calibration.is_outdated:
            notices.append(
                f"The thresholds of {name} were fitted without strangers who share a room, noise "
                f"or microphone. It borrows a shipped model's allowance for them, and may refuse "
                f"more people than it needs to. {command}"
            )
        if not stored and self.replaced and load_calibration(database, self.replaced):
            notices.append(
                f"Your calibration of {name} was for its earlier weights, so the shipped "
                f"thresholds apply. {command}"
            )
        return notices


def load_models(settings: Settings, database: Database) -> dict[str, LoadedModel]:
    """The models by name, the default first. New weights wait until nobody would be lost."""
    models = {}
    for name in models_in_use(settings):
        folder = find_model(name, settings.data_dir)
        scorer = Scorer.load(folder)
        if (earlier_folder := predecessor_of(folder)) is None:
            models[name] = LoadedModel(scorer, name)
            continue
        earlier = Scorer.load(earlier_folder)
        if _would_lose_speakers(database, earlier, scorer):
            reason = (
                f"{name} still has its earlier weights ({earlier_folder.name}), because speakers "
                f"whose speech was not kept depend on them. The new ones are served as "
                f"{name}{SUCCESSOR_SUFFIX}. {_REMEDY}"
            )
            models[name] = LoadedModel(earlier, earlier_folder.name, reason)
            name += SUCCESSOR_SUFFIX
        models[name] = LoadedModel(scorer, folder.name, replaced=earlier.statistics_fingerprint)
    usual = settings.models[0]
    for added in list(takewhile(usual.__ne__, models)):
        others = [model.scorer for name, model in models.items() if name != added]
        if not any(_would_lose_speakers(database, other, models[added].scorer) for other in others):
            break
        reason = (
            f"{added} is not the default yet, because speakers whose speech was not kept depend "
            f"on an earlier model. {_REMEDY}"
        )
        models[added] = replace(models.pop(added), held_back=reason)
    return models


def _would_lose_speakers(database: Database, earlier: Scorer, later: Scorer) -> bool:
    with database.read() as session:
        return samples.has_speaker_bound_to(
            session, earlier.statistics_fingerprint, later.statistics_fingerprint
        )
