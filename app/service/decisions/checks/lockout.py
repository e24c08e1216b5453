"""Limits the failed attempts and the replays in a row on one speaker.

Each function gives the speaker as they would then be. The pipeline's commit stores that.
"""

import math
import time
from dataclasses import replace

from app.errors import TooManyAttempts
from app.settings import Settings
from app.store.speakers import Speaker

FIRST_DELAY_S = 30
LONGEST_DELAY_S = 24 * 3600


def refusal(settings: Settings, speaker: Speaker) -> TooManyAttempts | None:
    """The error for an attempt on this speaker, if they are locked."""
    wait_s = math.ceil((speaker.locked_until or 0) - time.time())
    if wait_s <= 0 or not settings.max_failed_attempts:
        return None
    return TooManyAttempts(
        f"{speaker.failed_attempts} attempts in a row have failed for the speaker "
        f"{speaker.speaker_id!r}. Wait {wait_s} s, or have the administrator clear them.",
        wait_s,
    )


def counted(settings: Settings, speaker: Speaker) -> Speaker:
    """Count an attempt, which stands as failed until it succeeds or is refunded."""
    return _with_failures(settings, speaker, speaker.failed_attempts + 1)


def refunded(settings: Settings, speaker: Speaker, own_lock: float | None) -> Speaker:
    """Take an attempt back, with the lock that counting it set."""
    if not settings.max_failed_attempts:
        return speaker
    n_failed = max(speaker.failed_attempts - 1, 0)
    is_free = n_failed < settings.max_failed_attempts or speaker.locked_until == own_lock
    locked_until = None if is_free else speaker.locked_until
    return replace(speaker, failed_attempts=n_failed, locked_until=locked_until)


def replayed(settings: Settings, speaker: Speaker, otherwise: Speaker) -> Speaker:
    """Count a replay, and leave the rest as `otherwise`: a client that resends is no attacker.

    Once the replays reach the limit they all count as failures, or one could search for a
    disguise that passes.
    """
    if not settings.max_failed_attempts:
        return otherwise
    n_replays = speaker.replays + 1
    if n_replays >= settings.max_failed_attempts:
        otherwise = _with_failures(settings, speaker, max(speaker.failed_attempts, n_replays))
    return replace(otherwise, replays=n_replays)


def cleared(speaker: Speaker) -> Speaker:
    """Forget the failures and the replays, and lift the lock."""
    return replace(speaker, failed_attempts=0, replays=0, locked_until=None)


def _with_failures(settings: Settings, speaker: Speaker, n_failed: int) -> Speaker:
    if not settings.max_failed_attempts:
        return speaker
    excess = min(n_failed - settings.max_failed_attempts, 20)
    delay_s = min(FIRST_DELAY_S * 2.0**excess, LONGEST_DELAY_S)
    locked_until = time.time() + delay_s if excess >= 0 else None
    return replace(speaker, failed_attempts=n_failed, locked_until=locked_until)
