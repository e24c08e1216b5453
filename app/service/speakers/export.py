"""All that is held about one person, as a ZIP archive."""

import io
import json
import math
import wave
from collections.abc import Iterator
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from zipfile import ZipFile

import numpy as np

from app.arrays import Floats
from app.audio.packing import unpack
from app.audio.speech import FULL_SCALE, SAMPLE_RATE_HZ, Speech
from app.service.admin.access import Caller
from app.service.context import Service
from app.service.results import AuditEvent
from app.service.speakers.directory import describe, find_speaker
from app.store import accepted_audio, answers, audit, openings, samples, voiceprints
from app.store.database import Session
from app.store.speakers import Speaker

_IN_MEMORY_BYTES = 64_000_000


def export_speaker(service: Service, caller: Caller, speaker_id: str) -> IO[bytes]:
    """Write the archive to a temporary file, which the caller closes."""
    speaker = find_speaker(service, caller, speaker_id)
    with caller.writing(service.database) as session:
        caller.record(session, "export", speaker_id)
    file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
    with service.database.read() as session, ZipFile(file, "w") as archive:
        [record] = describe(session, speaker)
        archive.writestr("speaker.json", record.model_dump_json(indent=2))
        for sample in record.samples:
            if kept := samples.kept_speech(session, int(sample.sample_id)):
                archive.writestr(f"samples/{sample.sample_id}.wav", _wav(unpack(*kept)))
        archive.writestr("derived.json", json.dumps(_derived(session, speaker)))
        events = map(AuditEvent.model_validate, _own_events(session, speaker))
        archive.writestr("audit.jsonl", "".join(f"{event.model_dump_json()}\n" for event in events))
    file.seek(0)
    return file


def _derived(session: Session, speaker: Speaker) -> dict[str, object]:
    return {
        "voiceprints": [
            {"fingerprint": fingerprint, "band": band, "vector": _numbers(vector)}
            for fingerprint, band, vector in voiceprints.of_every_model(session, speaker.key)
        ],
        "measurements": [
            {"sample_id": str(key), "fingerprint": fingerprint, "band": band, "hex": data.hex()}
            for key, fingerprint, band, data in samples.of_every_model(session, speaker.key)
        ],
        "sample_traces": [
            audio_fingerprint.hex()
            for audio_fingerprint in samples.audio_fingerprints(session, speaker.key).values()
        ],
        "opening_traces": [
            o.audio_fingerprint.hex() for o in openings.of_speaker(session, speaker.key)
        ],
        "accepted_traces": [
            t.hex() for t in accepted_audio.audio_fingerprints(session, speaker.key).values()
        ],
        "kept_answers": [
            json.loads(answer, object_hook=partial(_without_others, speaker.speaker_id))
            for answer in answers.owned_by(session, speaker.key)
        ],
        "replays": speaker.replays,
    }


def _own_events(session: Session, speaker: Speaker) -> Iterator[dict[str, Any]]:
    """Newest first, back to their enrolment. Before that, the id may have been another's."""
    for event in audit.page(session, speaker.speaker_id, None, None):
        if event.get("speaker_key", speaker.key) == speaker.key:
            yield event
        if event["action"] == "enrol":
            return


def _without_others(speaker_id: str, part: dict[str, Any]) -> dict[str, Any]:
    """One object of a kept answer, without what it says of other speakers."""
    if "candidates" in part:
        part["candidates"] = [c for c in part["candidates"] if c["speaker_id"] == speaker_id]
    if part.get("enrolled_speaker_id") not in (None, speaker_id):
        part["enrolled_speaker_id"] = None
    return part


def _numbers(vector: Floats) -> list[float | None]:
    """JSON has no NaN, which marks an unknown degradation."""
    return [None if math.isnan(value) else value for value in vector.tolist()]


def _wav(speech: Speech) -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE_HZ, 0, "NONE", ""))
        file.writeframes(np.rint(speech.samples * FULL_SCALE).astype(np.int16).tobytes())
    return buffer.getvalue()
