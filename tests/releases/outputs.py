"""What the shipped models compute for one clip, under the fingerprints that it is stored by.

After a change of fingerprint, `python -m tests.releases.outputs` adds the new ones to
`outputs.json`. It never alters an entry, since users' databases rely on it.
"""

import json
from pathlib import Path

import numpy as np

from app.audio.recording import speech_in
from app.models.registry import SHIPPED
from app.scoring.bands import measure_bands
from app.scoring.scorer import Scorer
from tests.clips import samples_of

PATH = Path(__file__).with_name("outputs.json")
FOLDERS = sorted(path.parent for path in SHIPPED.glob("*/model.json"))


def outputs_of(folder):
    scorer = Scorer.load(folder)
    measured = measure_bands(scorer, speech_in(samples_of("linda-1")[:80_000])).values()
    return {
        scorer.model.fingerprint: [sketch(each.statistics) for each in measured],
        scorer.fingerprint: [sketch(scorer.voiceprint(each)) for each in measured],
    }


def sketch(vector):
    """Six fixed mixtures of all the values, and the last seven values themselves."""
    waves = np.cos(np.outer(np.arange(1, 7), np.arange(len(vector)) ** 1.5))
    return [float(f"{value:.6g}") for value in (*waves @ vector, *vector[-7:])]


if __name__ == "__main__":
    pinned = json.loads(PATH.read_text()) if PATH.exists() else {}
    for folder in FOLDERS:
        pinned = outputs_of(folder) | pinned
    rows = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(pinned.items())]
    PATH.write_text("{\n" + ",\n".join(rows) + "\n}\n")
