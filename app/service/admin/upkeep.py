"""Each process's background work: erasing, forgetting, rebuilding and keeping calls alive."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.errors import Unavailable
from app.service.admin.status import require_ready
from app.service.calls import records
from app.service.context import ServedModel, Service
from app.service.gallery.rebuild import rebuild
from app.service.speakers.erasure import erase_expired, finish_erasures
from app.store import answers, audit, openings, speakers, tickets
from app.store.encryption import WillNotOpen

_DAY_S = 24 * 3600
_AUDIT_EVENTS_PER_TURN = 5000
_REBUILDS_PER_TURN = 200

log = logging.getLogger(__name__)


@contextmanager
def upkeep(service: Service) -> Iterator[None]:
    """Run the chores in threads for as long as the block lasts. Each says if it has more to do."""
    stop = threading.Event()
    chores = [
        (lambda: erase(service), 1.0),
        (lambda: forget_old_records(service), 60.0),
        (lambda: rebuild_some(service, stop), 1.0),
        (lambda: records.renew_leases(service), records.LEASE_S / 5),
    ]
    threads = [threading.Thread(target=_repeat, args=(*chore, stop)) for chore in chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def erase(service: Service) -> bool:
    """Erase expired speakers, and finish earlier erasures."""
    has_more = erase_expired(service)
    finish_erasures(service)
    return has_more


def forget_old_records(service: Service) -> bool:
    """Delete the tickets, answers, notes and audit events whose time is up."""
    now, retention_s = time.time(), service.settings.audit_retention_days * _DAY_S
    with service.database.write() as session:
        tickets.remove_expired(session)
        answers.remove_older(session, now - answers.KEPT_S)
        openings.remove_refused(session, now - _DAY_S)
        speakers.forget_erased_ids(session, now - _DAY_S)
        if not retention_s:
            return False
        return audit.remove_older(session, now - retention_s, _AUDIT_EVENTS_PER_TURN) > 0


def rebuild_some(service: Service, stop: threading.Event) -> bool:
    """Build some missing voiceprints, the default model's first. A restart loses no progress."""
    for model in service.models.values():
        waiting = [key for key in model.backlog.waiting() if key not in model.backlog.unbuildable]
        # At random, so that workers and replicas share the work without agreeing on it.
        for key in random.sample(waiting, min(len(waiting), _REBUILDS_PER_TURN)):
            if not stop.is_set():
                _rebuild_or_give_up(service, model, key)
        if waiting:
            return True
    return False


def _rebuild_or_give_up(service: Service, model: ServedModel, speaker_key: int) -> None:
    """One speaker's damaged speech must not hold up the others, or the models that come later."""
    try:
        rebuild(service, model, speaker_key)
    except Exception as error:
        if isinstance(error, Unavailable) and not isinstance(error, WillNotOpen):
            raise
        # After a key rotation nothing opens, through no fault of the speaker's.
        require_ready(service)
        log.exception("voiceprint cannot be built", extra={"model": model.name})
        model.backlog.unbuildable.add(speaker_key)


def _repeat(chore: Callable[[], bool], pause_s: float, stop: threading.Event) -> None:
    """Run a chore until stopped, pausing only when it says that it has nothing more to do."""
    while not stop.is_set():
        has_more = False
        try:
            has_more = chore()
        except Unavailable as error:
            # Callers are not told the database's own words, so the operator needs them here.
            cause = getattr(error.__cause__, "orig", None) or error
            log.warning("upkeep postponed", extra={"cause": str(cause)})
        except Exception:
            log.exception("upkeep failed")
        stop.wait(0 if has_more else pause_s)
