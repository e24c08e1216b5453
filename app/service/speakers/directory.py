"""Looking speakers up, and changing what is recorded about them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from app.errors import InvalidRequest, SpeakerNotFound
from app.service import results
from app.service.admin.access import Caller
from app.service.context import Service
from app.service.decisions.checks import lockout
from app.store import samples, speakers
from app.store.database import Session
from app.store.speakers import Speaker

#: Beyond this much speech, more of it hardly lowers the error; another day's recording does.
AMPLE_SPEECH_S = 30.0


def find_speakers(
    service: Service, caller: Caller, speaker_ids: Sequence[str], group: str | None = None
) -> list[Speaker]:
    """Look speakers up by id. To a confined key, one of another group does not exist."""
    group = caller.scope(group)
    if not speaker_ids:
        return []
    with service.database.read() as session:
        found = [
            each for each in speakers.by_id(session, speaker_ids) if group in (None, each.group)
        ]
    if missing := set(speaker_ids) - {each.speaker_id for each in found}:
        raise not_found(min(missing), group)
    return sorted(found, key=lambda each: each.speaker_id)


def find_speaker(service: Service, caller: Caller, speaker_id: str) -> Speaker:
    """Look one speaker up by id."""
    return find_speakers(service, caller, [speaker_id])[0]


def hold_all(session: Session, caller: Caller, people: Sequence[Speaker]) -> list[Speaker]:
    """Lock speakers found earlier. One deleted since, even if enrolled anew, is not found."""
    locked = speakers.lock(session, [each.key for each in people]) if people else []
    held = {each.key: each for each in locked if caller.sees(each.group)}
    for speaker in people:
        if speaker.key not in held:
            raise not_found(speaker.speaker_id, caller.group)
    return list(held.values())


def hold(session: Session, caller: Caller, speaker: Speaker) -> Speaker:
    """Lock one speaker found earlier, and give them as they are now."""
    return hold_all(session, caller, [speaker])[0]


def not_found(speaker_id: str, group: str | None) -> SpeakerNotFound:
    where = f" in the group {group!r}" if group else ""
    hint = " To name several in `speaker_ids`, repeat the field." if "," in speaker_id else ""
    return SpeakerNotFound(
        f"There is no speaker {speaker_id!r}{where}. Check the id, or enrol them first.{hint}"
    )


def describe(session: Session, *people: Speaker) -> list[results.Speaker]:
    """The speakers' records as answers give them, with their samples."""
    owned = samples.of_speakers(session, [person.key for person in people])
    described = []
    for person in people:
        speech_s = sum(sample.speech_seconds for sample in owned[person.key])
        record = asdict(person) | {
            "speech_seconds": round(speech_s, 3),
            "more_speech_seconds": round(max(AMPLE_SPEECH_S - speech_s, 0), 1),
            "samples": [asdict(each) | {"sample_id": str(each.key)} for each in owned[person.key]],
        }
        described.append(results.Speaker.model_validate(record))
    return described


def read_speaker(service: Service, caller: Caller, speaker_id: str) -> results.Speaker:
    """One speaker's record."""
    speaker = find_speaker(service, caller, speaker_id)
    with service.database.read() as session:
        return describe(session, speaker)[0]


def list_speakers(
    service: Service, group: str | None, after_id: str | None, limit: int, prefix: str | None = None
) -> tuple[list[results.Speaker], bool]:
    """A page in order of id, and whether another follows."""
    with service.database.read() as session:
        people = speakers.page(session, group, after_id, limit + 1, prefix)
        return describe(session, *people[:limit]), len(people) > limit


def with_details(caller: Caller, speaker: Speaker, details: Mapping[str, Any]) -> Speaker:
    """Apply `name`, `group`, `consent` and `expires_at`; None clears one."""
    changed = replace(speaker, **details)
    changed = replace(changed, group=caller.scope(changed.group))
    if changed.consent != speaker.consent:
        changed = replace(changed, consent_recorded_at=time.time() if changed.consent else None)
    if details.get("expires_at") is not None and details["expires_at"] <= time.time():
        raise InvalidRequest("`expires_at` is in the past. To erase a speaker now, delete them.")
    return changed


def change_speaker(
    service: Service, caller: Caller, speaker_id: str, details: Mapping[str, Any]
) -> results.Speaker:
    """Store new details for a speaker, and give their record."""
    speaker = find_speaker(service, caller, speaker_id)
    with caller.writing(service.database) as session:
        speaker = with_details(caller, hold(session, caller, speaker), details)
        speakers.save(session, speaker)
        caller.record(session, "change", speaker_id, subject=",".join(sorted(details)))
        return describe(session, speaker)[0]


def clear_attempts(service: Service, caller: Caller, speaker_id: str) -> None:
    """Forget a speaker's failures and replays, and lift their lock."""
    speaker = find_speaker(service, caller, speaker_id)
    with caller.writing(service.database) as session:
        speakers.save_attempts(session, lockout.cleared(speaker))
        caller.record(session, "clear_attempts", speaker_id)
