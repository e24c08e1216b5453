"""`models add`: from a source and a corpus to a complete model folder."""

import logging
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import onnx

from app.arrays import Floats
from app.audio.band import as_band
from app.audio.recording import speech_in
from app.audio.speech import Band
from app.lab import degrade
from app.lab.calibration.fitting import MAX_SPEAKERS, require_speakers
from app.lab.conditions import SIMULATED, Condition, Sounds
from app.lab.corpus import Speaker, read_corpus
from app.lab.material import WORD_S, excerpt, read_takes, spread
from app.lab.parallel import parallel_map
from app.lab.pretrained.inspection import read_network
from app.lab.pretrained.quantising import quantised
from app.lab.pretrained.rewrites import rewritten
from app.lab.pretrained.sources import obtain
from app.lab.training.backend import write_backend
from app.lab.training.folders import staged
from app.models.neural import NETWORK_FILE, FrontEnd
from app.models.protocol import Model
from app.models.registry import load_model, write_description
from app.models.runtime import Network
from app.scoring.calibration import Calibration

#: The mean cosine to the original's embeddings under which the eight-bit network is not used.
MIN_AGREEMENT = 0.99
_N_CLIPS = 40
_CLIP_S = 3.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Added:
    calibration: Calibration
    #: Of the eight-bit network with the original; None if the original is what runs.
    agreement: float | None


def add_network(
    source: str,
    corpus: Callable[[], Path],
    destination: Path,
    *,
    as_default: bool = False,
    file: str | None = None,
    channel: int | None = None,
    quantise: bool = True,
    sounds: Sounds = SIMULATED,
    seed: int = 0,
) -> Added:
    """`destination` changes only on success. `corpus` is asked for once the network is there.

    There is no cohort. With its embeddings centred, such a network does without one.
    Every speaker can then serve the thresholds, and the folder holds nobody's voice.
    """
    with tempfile.TemporaryDirectory() as downloads:
        model, front_end = read_network(obtain(source, file, Path(downloads)))
    root = corpus()
    speakers = read_corpus(root, channel)
    require_speakers(sum(bool(each.enrolment) for each in speakers), "have a file to enrol")
    front_end = replace(front_end, restore_fundamental=True)
    with staged(destination) as folder:
        agreement = None
        if quantise:
            clips = varied_clips(speakers, front_end, sounds, seed)
            model, agreement = in_eight_bits(model, clips)
        onnx.save(model, folder / NETWORK_FILE)
        write_description(folder, "neural", asdict(front_end))
        centres = mean_embeddings(load_model(folder), speakers)
        more = {"default_since": time.time()} if as_default else {}
        write_description(folder, "neural", asdict(front_end) | {"centres": centres}, **more)
        return Added(write_backend(folder, [], speakers, root, sounds, seed), agreement)


def mean_embeddings(model: Model, speakers: Sequence[Speaker]) -> dict[str, list[float]]:
    """By band, over sentences and single words. Half of the calls go through a mobile codec."""

    def embed(speaker: Speaker) -> list[tuple[Band, Floats]]:
        heard = []
        for take in read_takes(speaker.files[:2], speaker.channel, _CLIP_S, 2 * _CLIP_S):
            calls = (take.speech, speech_in(degrade.cellular(take.samples)))
            heard += [take.speech] * (take.speech.band is Band.WIDE)
            heard += [as_band(call, Band.NARROW) for call in calls]
        heard += [excerpt(speech, 0, WORD_S) for speech in heard]
        return [(each.band, model.voiceprint(model.measure(each), each.band)) for each in heard]

    embedded = parallel_map(embed, spread(speakers, MAX_SPEAKERS), "Measuring the mean voice")
    by_band = {b: [row for own in embedded for band, row in own if band is b] for b in Band}
    return {
        band.value: np.mean(rows, axis=0, dtype=float).round(5).tolist()
        for band, rows in by_band.items()
        if rows
    }


def varied_clips(
    speakers: Sequence[Speaker], front_end: FrontEnd, sounds: Sounds, seed: int
) -> list[Floats]:
    """Features of clean, noisy and narrow speech, so that the integers' ranges suit them all."""
    rng, clips = np.random.default_rng(seed), []
    for index, speaker in enumerate(spread(speakers, _N_CLIPS)):
        for take in read_takes(speaker.files[:1], speaker.channel, _CLIP_S, _CLIP_S):
            speech = take.speech
            if index % 3 == 1:
                speech = speech_in(Condition.draw(["noise"], rng, sounds).apply(take.samples, rng))
            elif index % 3 == 2:
                speech = as_band(speech, Band.NARROW)
            clips.append(front_end.features(front_end.windows(speech.samples)[0], speech.band))
    return clips


def in_eight_bits(
    model: onnx.ModelProto, clips: Sequence[Floats]
) -> tuple[onnx.ModelProto, float | None]:
    """The faster network and its agreement on clips it was not fitted to, or else the original."""
    fitted, held_out = [clip for index, clip in enumerate(clips) if index % 4], clips[::4]
    try:
        candidate = quantised(rewritten(model, fitted), fitted)
        pairs = _embeddings(model, held_out) * _embeddings(candidate, held_out)
    except Exception as error:  # Any graph may arrive, and the original is known to run.
        logger.warning("The network could not be converted to eight bits: %r", error)
        return model, None
    agreement = float(pairs.sum(axis=1).mean())
    if not agreement >= MIN_AGREEMENT:
        logger.warning("In eight bits the network would agree only to cosine %.3f.", agreement)
        return model, None
    return candidate, agreement


def _embeddings(model: onnx.ModelProto, clips: Sequence[Floats]) -> Floats:
    network = Network(model.SerializeToString())
    embeddings = np.array([network.embed(clip) for clip in clips])
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
