"""The peers' error rates, by plain cosine on the clips that `voxprint evaluate` makes.

python -m benchmarks.peer_errors READERS WORDS NOISE CAMPPLUS.onnx
python -m benchmarks.peer_errors READERS WORDS NOISE resemblyzer    # after installing it
"""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.arrays import Floats
from app.audio.decoding import read_samples
from app.audio.speech import SAMPLE_RATE_HZ
from app.lab.conditions import SIMULATED, Sounds
from app.lab.corpus import read_corpus
from app.lab.evaluation.clips import probe_parts
from app.lab.evaluation.plan import plan_of
from app.lab.evaluation.scenario import Scenario
from app.lab.metrics import error_curve

Embed = Callable[[Floats], Floats]

SCENARIOS = [*map(Scenario, (20, 5, 2)), Scenario(5, ("fixed",)), Scenario(5, ("noise",))]


def in_sherpa_onnx(model_file: str) -> Embed:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from benchmarks import peer

    embed = peer.in_sherpa_onnx(model_file)
    return lambda samples: embed(samples, SAMPLE_RATE_HZ)


def in_resemblyzer() -> Embed:
    from resemblyzer import VoiceEncoder, preprocess_wav

    encoder = VoiceEncoder("cpu", verbose=False)
    return lambda samples: encoder.embed_utterance(preprocess_wav(samples))


def unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)


def report(embed: Embed, corpus: Path, scenarios: Sequence[Scenario], sounds: Sounds) -> None:
    plan = plan_of(read_corpus(corpus))
    names = np.array([each.speaker for each in plan.enrolments])
    voiceprints = np.array(
        [unit(sum(unit(embed(read_samples(f))) for f in each.files)) for each in plan.enrolments]
    )
    probes = [(file, read_samples(file.path)) for file in plan.probes]
    for scenario in scenarios:
        scores, is_target = [], []
        for file, samples in probes:
            for _, part in probe_parts(file, samples, scenario, sounds, seed=0):
                scores.append(voiceprints @ unit(embed(part)))
                is_target.append(names == file.speaker)
        top1 = np.mean(
            [own[s.argmax()] for s, own in zip(scores, is_target, strict=True) if own.any()]
        )
        eer = error_curve(scores, is_target).eer
        name = f"{corpus.name}, {scenario.length}, {scenario.treatment}"
        print(f"{name}: EER {eer:.2%}, top-1 {top1:.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("readers", "words", "noise"):
        parser.add_argument(name, type=Path)
    parser.add_argument("peer", help="an ONNX file for sherpa-onnx, or resemblyzer")
    options = parser.parse_args()
    embed = in_resemblyzer() if options.peer == "resemblyzer" else in_sherpa_onnx(options.peer)
    with threadpool_limits(1):
        report(embed, options.readers, SCENARIOS, Sounds.read(options.noise))
        report(embed, options.words, [Scenario()], SIMULATED)


if __name__ == "__main__":
    main()
