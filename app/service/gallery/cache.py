"""What one process holds in memory about the enrolled speakers, kept in step with the database."""

import threading

import numpy as np

from app.audio.speech import Band
from app.scoring.gallery import Gallery
from app.scoring.scorer import Scorer
from app.store import speakers, voiceprints
from app.store.database import Database
from app.store.voiceprints import Change

_PAGE_BYTES = 4_000_000


class GalleryCache:
    """Each speaker's voiceprint as a probe of one band meets it, in a gallery for each band."""

    def __init__(self, database: Database, scorer: Scorer, probe_band: Band) -> None:
        self.galleries = {band: Gallery(scorer) for band in Band}
        self._database = database
        self._fingerprint = scorer.fingerprint
        self._probe_band = probe_band
        self._group_numbers: dict[str | None, int] = {}
        self._revision = 0
        self._page_size = 100
        self._lock = threading.Lock()

    def group_number(self, group: str | None) -> int | None:
        """The galleries' name for a group; None means every group."""
        return None if group is None else self._group_numbers.get(group, -1)

    def catch_up(self) -> None:
        """Apply every change committed so far, by any replica."""
        with self._lock, self._database.read() as session:
            latest = speakers.revision(session)
            if latest == self._revision:
                return
            # First, so that a voiceprint which cannot be read keeps nobody in memory.
            self._remove(speakers.erased_keys(session, self._revision))
            # In pages, so that no read keeps SQLite from emptying its log after an erasure.
            reached = self._revision
            while reached < latest:
                page = voiceprints.changes(
                    session, self._fingerprint, self._probe_band, reached, self._page_size
                )
                reached = page[-1].revision if len(page) == self._page_size else latest
                self._apply(page)
            self._revision = latest

    def _apply(self, page: list[Change]) -> None:
        self._remove([change.key for change in page])
        for band, gallery in self.galleries.items():
            if built := [change for change in page if change.band == band]:
                numbers = self._group_numbers
                groups = [numbers.setdefault(change.group, len(numbers)) for change in built]
                vectors = np.array([change.vector for change in built])
                gallery.put(np.array([change.key for change in built]), np.array(groups), vectors)
                self._page_size = max(_PAGE_BYTES // vectors[0].nbytes, 1)

    def _remove(self, keys: list[int]) -> None:
        if keys:
            for gallery in self.galleries.values():
                gallery.remove(np.array(keys))


class Backlog:
    """The speakers who have no voiceprint of one model yet."""

    def __init__(self, database: Database, fingerprint: str) -> None:
        #: Those of them whose speech was not kept or cannot be used, by key.
        self.unbuildable: set[int] = set()
        self._database = database
        self._fingerprint = fingerprint
        self._groups: dict[int, str | None] = {}
        self._revision = 0
        self._lock = threading.Lock()

    def waiting(self, group: str | None = None) -> list[int]:
        """The keys of those speakers, as of the last committed write."""
        with self._lock:
            self._catch_up()
            return [key for key, own in self._groups.items() if group in (None, own)]

    def _catch_up(self) -> None:
        with self._database.read() as session:
            latest, since = speakers.revision(session), self._revision
            if latest == since:
                return
            if self._groups or self.unbuildable:
                changed = speakers.changed_keys(session, since)
                for key in changed + speakers.erased_keys(session, since):
                    self._groups.pop(key, None)
                    self.unbuildable.discard(key)
            self._groups.update(voiceprints.lacking(session, self._fingerprint, since))
            self._revision = latest
