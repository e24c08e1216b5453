"""Finds the directions in which real telephone codecs move a trained network's embeddings.

The network still hears a line's filter and codec. Two strangers on one kind of line then score
too high, and one person on two kinds too low. Taking these directions out evens that.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from app.arrays import Floats
from app.audio.band import as_band
from app.audio.recording import speech_in
from app.audio.speech import Band
from app.lab import degrade
from app.lab.corpus import Speaker
from app.lab.material import read_takes, spread
from app.lab.network.encoder import N_DIMENSIONS
from app.lab.parallel import parallel_map
from app.models.protocol import Model

N_DIRECTIONS = 30
_MAX_SPEAKERS = 1200
_CLIP_S = 8.0
_LEAST_CLIP_S = 2.5


def line_directions(model: Model, speakers: Sequence[Speaker]) -> Floats:
    """(n_directions, n_dimensions), orthonormal. Little speech supports fewer, and gets fewer."""

    def shifts(speaker: Speaker) -> list[Floats]:
        for take in read_takes(speaker.files[:1], speaker.channel, _CLIP_S, _CLIP_S):
            if take.speech.seconds >= _LEAST_CLIP_S:
                coded = (line(take.samples) for line in (degrade.fixed_line, degrade.cellular))
                calls = [
                    as_band(each, Band.NARROW) for each in (take.speech, *map(speech_in, coded))
                ]
                embeddings = [model.voiceprint(model.measure(call), call.band) for call in calls]
                return [one - other for one, other in combinations(embeddings, 2)]
        return []

    found = parallel_map(shifts, spread(speakers, _MAX_SPEAKERS), "Measuring telephone lines")
    rows = np.array([row for own in found for row in own], np.float32).reshape(-1, N_DIMENSIONS)
    return np.linalg.svd(rows, full_matrices=False)[2][: min(N_DIRECTIONS, len(rows) // 6)]
