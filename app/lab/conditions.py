"""The recording conditions that training, cohorts, calibration and evaluation all draw from.

A *kind* is a family, such as rooms. A `Condition` is one member of each of some kinds, such as one
room with one noise, and any number of recordings can be made in it.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from app.arrays import Floats
from app.audio.decoding import read_samples
from app.audio.speech import SAMPLE_RATE_HZ
from app.errors import InvalidRequest, SetupError
from app.lab import degrade
from app.lab.corpus import audio_files
from app.lab.parallel import parallel_map

Rng = np.random.Generator
#: The generator decides what differs between two recordings, such as where the noise starts.
Effect = Callable[[Floats, Rng], Floats]

SNR_RANGE_DB = (7.0, 28.0)
# These bound the memory and time that a large collection takes.
_MAX_FILES = 500
_MAX_NOISE_S, _MAX_RESPONSE_S = 20, 1
_HISS_SAMPLES = 2**15


@dataclass(frozen=True)
class Sounds:
    """Recorded noises and impulse responses. Where there are none, they are simulated."""

    noises: Sequence[Floats] = ()
    rooms: Sequence[Floats] = ()
    microphones: Sequence[Floats] = ()

    @classmethod
    def read(
        cls, noises: Path | None = None, rooms: Path | None = None, microphones: Path | None = None
    ) -> Self:
        return cls(
            _read_folder(noises, _MAX_NOISE_S),
            _read_folder(rooms, _MAX_RESPONSE_S),
            _read_folder(microphones, _MAX_RESPONSE_S),
        )


SIMULATED = Sounds()


@dataclass(frozen=True)
class Condition:
    """With no kinds, it leaves audio as it was recorded."""

    kinds: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()

    @classmethod
    def draw(
        cls,
        kinds: Collection[str],
        rng: Rng,
        sounds: Sounds = SIMULATED,
        snr_db: float | None = None,
    ) -> Self:
        """One member of each kind. Any noise is at `snr_db`, or somewhere in `SNR_RANGE_DB`."""
        require_kinds(kinds)
        level_db = rng.uniform(*SNR_RANGE_DB) if snr_db is None else snr_db
        ordered = tuple(kind for kind in KINDS if kind in kinds)
        return cls(ordered, tuple(KINDS[kind](rng, sounds, level_db) for kind in ordered))

    @classmethod
    def everyday(cls, rng: Rng, sounds: Sounds = SIMULATED, by_telephone: bool = False) -> Self:
        """A random mixture of kinds. Half of its rooms and most microphones are simulated."""
        kinds = [kind for kind, chance in _EVERYDAY_CHANCES.items() if rng.random() < chance]
        if by_telephone:
            kinds = [*(kind for kind in kinds if kind != "codec"), _pick(rng, _EVERYDAY_LINES)]
        rooms = sounds.rooms if rng.random() < 0.5 else ()
        microphones = sounds.microphones if rng.random() < 0.2 else ()
        return cls.draw(kinds, rng, Sounds(sounds.noises, rooms, microphones))

    def apply(self, samples: Floats, rng: Rng) -> Floats:
        for effect in self.effects:
            samples = effect(samples, rng)
        return samples


def require_kinds(kinds: Collection[str]) -> None:
    if unknown := sorted(set(kinds) - set(KINDS)):
        raise InvalidRequest(
            f"There is no recording condition {unknown[0]!r}. Choose from {', '.join(KINDS)}."
        )


def _room(rng: Rng, sounds: Sounds, _: float) -> Effect:
    response = _pick(rng, sounds.rooms) if sounds.rooms else degrade.room_response(rng)
    return _always(degrade.convolved, response)


def _hall(rng: Rng, *_: object) -> Effect:
    """Far from the microphone, where the echo drowns the direct sound."""
    response = degrade.room_response(rng, decay_range_s=(0.4, 2.5), direct_range_db=(-18, -2))
    return _always(degrade.convolved, response)


def _noise(rng: Rng, sounds: Sounds, snr_db: float) -> Effect:
    noise = (
        _pick(rng, sounds.noises) if sounds.noises else degrade.coloured_noise(_HISS_SAMPLES, rng)
    )
    return _adding(noise, snr_db)


def _hiss(rng: Rng, _: Sounds, snr_db: float) -> Effect:
    noise = degrade.coloured_noise(_HISS_SAMPLES, rng)
    if rng.random() < 0.5:
        noise = degrade.convolved(noise, degrade.microphone_response(rng))
    return _adding(noise, snr_db)


def _hum(rng: Rng, _: Sounds, snr_db: float) -> Effect:
    return _adding(degrade.hum(rng), snr_db)


def _microphone(rng: Rng, sounds: Sounds, _: float) -> Effect:
    if sounds.microphones:
        return _always(degrade.convolved, _pick(rng, sounds.microphones))
    return _always(degrade.convolved, degrade.microphone_response(rng))


def _filter(rng: Rng, *_: object) -> Effect:
    return _always(degrade.convolved, degrade.filter_response(rng))


def _distortion(rng: Rng, *_: object) -> Effect:
    return _always(degrade.overdriven, rng.uniform(0.8, 3), rng.random() < 0.5)


def _suppression(rng: Rng, sounds: Sounds, snr_db: float) -> Effect:
    add = _pick(rng, (_hiss, _hiss, _noise))(rng, sounds, snr_db)
    excess, floor_db = rng.uniform(1, 3), rng.uniform(-35, -12)
    return lambda samples, rng: degrade.denoised(add(samples, rng), excess, floor_db)


def _gating(rng: Rng, *_: object) -> Effect:
    """Suppression that is set too high, and takes the weaker parts of the voice as well."""
    excess = 10 ** rng.uniform(0.5, 2.5)
    return _always(degrade.denoised, excess, rng.uniform(-40, -12), int(rng.choice([1, 5, 15])))


def _compression(rng: Rng, *_: object) -> Effect:
    return _always(degrade.compressed, rng.uniform(2, 8), rng.uniform(0.02, 0.3))


def _codec(rng: Rng, *_: object) -> Effect:
    """Opus at 9 to 21 kbit/s, MP3 at 16 to 32, or four-bit ADPCM."""
    codecs: tuple[dict[str, object], ...] = (
        {"format": "OGG", "subtype": "OPUS", "compression_level": rng.uniform(0.94, 0.99)},
        {"format": "MP3", "bitrate_mode": "CONSTANT", "compression_level": rng.uniform(0.84, 0.95)},
        {"format": "WAV", "subtype": "IMA_ADPCM"},
    )
    return _always(degrade.coded, **_pick(rng, codecs))


def _voip(rng: Rng, *_: object) -> Effect:
    """Opus at 8 kHz and 7 to 13 kbit/s."""
    level = rng.uniform(0.97, 0.995)
    return _always(degrade.through_line, format="OGG", subtype="OPUS", compression_level=level)


#: In the order in which sound meets them.
KINDS: dict[str, Callable[[Rng, Sounds, float], Effect]] = {
    "room": _room,
    "hall": _hall,
    "noise": _noise,
    "hiss": _hiss,
    "hum": _hum,
    "microphone": _microphone,
    "filter": _filter,
    "distortion": _distortion,
    "suppression": _suppression,
    "gating": _gating,
    "compression": _compression,
    "codec": _codec,
    "fixed": lambda *_: _always(degrade.fixed_line),
    "cellular": lambda *_: _always(degrade.cellular),
    "voip": _voip,
}
#: The kinds that leave only the telephone band.
LINES = ("fixed", "cellular", "voip")
#: Those that add noise at the condition's SNR.
NOISY = ("noise", "hiss", "hum", "suppression")

_EVERYDAY_CHANCES = {
    "room": 0.35,
    "noise": 0.3,
    "hiss": 0.25,
    "hum": 0.08,
    "microphone": 0.75,
    "distortion": 0.08,
    "suppression": 0.12,
    "compression": 0.08,
    "codec": 0.03,
}
# Opus is rare here and above because it takes longer to encode than a network to learn from it.
_EVERYDAY_LINES = ("fixed",) * 15 + ("cellular",) * 9 + ("voip",)


def _always(function: Callable[..., Floats], *settings: object, **options: object) -> Effect:
    """An effect that does the same to every recording."""
    return lambda samples, _: function(samples, *settings, **options)


def _adding(noise: Floats, snr_db: float) -> Effect:
    return lambda samples, rng: degrade.add_noise(samples, snr_db, rng, [noise])


def _pick[Item](rng: Rng, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def _read_folder(folder: Path | None, max_seconds: int) -> list[Floats]:
    if folder is None:
        return []
    paths = audio_files(folder)
    paths = paths[:: len(paths) // _MAX_FILES + 1]
    clips = parallel_map(
        lambda path: read_samples(path)[: max_seconds * SAMPLE_RATE_HZ].copy(), paths, "Reading"
    )
    if not (sounds := [clip for clip in clips if not degrade.is_silent(clip)]):
        raise SetupError(f"{folder} holds no sound. Give a folder of recordings.")
    return sounds
