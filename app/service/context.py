"""What a serving process loads once: its settings, database and models."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from app.audio.speech import Band
from app.errors import InvalidRequest
from app.scoring.scorer import Scorer
from app.service.admin.upgrades import LoadedModel, load_models
from app.service.gallery.cache import Backlog, GalleryCache
from app.settings import Settings
from app.store.calibrations import load_calibration
from app.store.database import Database, open_database


class ServedModel:
    def __init__(self, name: str, loaded: LoadedModel, database: Database) -> None:
        self.name, self.loaded, scorer = name, loaded, loaded.scorer
        #: As its folder has it: enough to build voiceprints, which no calibration affects.
        self.builder = scorer
        self.fingerprint = scorer.fingerprint
        self.backlog = Backlog(database, scorer.fingerprint)
        #: By the band of the probe, each loaded on first use.
        self.caches: dict[Band, GalleryCache] = {}
        self._database = database
        self._calibrated: tuple[str | None, Scorer] = (None, scorer)

    def scorer(self) -> Scorer:
        """The model's scorer, with the calibration that is in force now."""
        stored = load_calibration(self._database, self.builder.statistics_fingerprint)
        known, scorer = self._calibrated
        if stored != known:
            scorer = self.builder.with_stored_calibration(stored)
            self._calibrated = (stored, scorer)
        return scorer

    def cache(self, probe_band: Band) -> GalleryCache:
        """The galleries that a probe of this band searches, as of the last committed write."""
        cache = self.caches.get(probe_band) or self.caches.setdefault(
            probe_band, GalleryCache(self._database, self.builder, probe_band)
        )
        cache.catch_up()
        return cache


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    models: dict[str, ServedModel]
    #: Set while SQLite's log may still hold something erased; so at the start too.
    needs_scrub: threading.Event = field(default_factory=threading.Event)
    #: The names of the records of this process's calls, whose leases it renews.
    live_calls: set[str] = field(default_factory=set)

    @classmethod
    def open(cls, settings: Settings, loaded: Mapping[str, LoadedModel] | None = None) -> Service:
        """Open the database, and load the models unless they are given."""
        database = open_database(settings)
        loaded = loaded or load_models(settings, database)
        models = {name: ServedModel(name, each, database) for name, each in loaded.items()}
        service = cls(settings, database, models)
        service.needs_scrub.set()
        return service

    @property
    def builders(self) -> dict[str, Scorer]:
        """Each model's scorer by fingerprint, since one may be served under two names."""
        return {model.fingerprint: model.builder for model in self.models.values()}

    def model(self, name: str | None = None) -> ServedModel:
        """The named model, or the default one."""
        if name is not None and name not in self.models:
            raise InvalidRequest(
                f"There is no model named {name!r} here. Choose from {', '.join(self.models)}."
            )
        return self.models[name or next(iter(self.models))]
