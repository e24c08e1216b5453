"""How many strangers of one sex pass when both sides share a condition: docs/accuracy.md.

python -m benchmarks.shared_conditions CORPUS NOISE --real ROOMS MICROPHONES AMBIENCES

Each model's allowance is fitted as `voxprint calibrate` fits it, to half of the speakers, and tried
on the other half, both ways. A simulated kind of condition is left out of the fit that judges it,
and with --assessor out of the assessor's training too. Nothing is fitted to the recorded
conditions, or to FFmpeg's filters.
"""

import argparse
import subprocess
from collections import defaultdict
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from app.audio.assessment import assessment_of
from app.audio.speech import Band
from app.lab.calibration.allowance import distances, fit_allowance
from app.lab.calibration.shared import (
    SNR_DB,
    Session,
    plan_sessions,
    pools_of,
    record_sides,
    score_panel,
)
from app.lab.calibration.trials import Measured, read_sessions, sides_of
from app.lab.conditions import KINDS, Condition, Sounds
from app.lab.corpus import read_corpus
from app.lab.parallel import parallel_map
from app.models.registry import find_model, models_in_use
from app.scoring.scorer import Scorer
from app.settings import load_settings

N_RECORDED = 12
#: Each with the kinds that come before it.
FILTERS = {
    "afftdn=nr=20:nf=-35": ["hiss"],
    "afwtdn=sigma=0.015": ["hiss"],
    "agate=threshold=0.05:ratio=6": ["noise"],
    "chorus=0.6:0.9:50:0.4:0.25:2": [],
    "aphaser": [],
    "asoftclip=type=cubic:threshold=0.08": [],
    "equalizer=f=1200:t=o:w=1:g=9,equalizer=f=3500:t=o:w=0.5:g=-9,bass=g=-8": [],
    "crystalizer=i=5": [],
    "vibrato=f=6:d=0.3": [],
    "atempo=1.3": [],
}


def through_ffmpeg(graph):
    raw = ["-f", "f32le", "-ar", "16000", "-ac", "1"]
    command = ["ffmpeg", "-v", "error", *raw, "-i", "-", "-af", graph, *raw, "-"]
    return lambda samples, _: np.frombuffer(
        subprocess.check_output(command, input=samples.tobytes()), "f4"
    )


def unseen_sessions(people, noise, real):
    rng, pools = np.random.default_rng(1), cycle(pools_of(people))
    for kind in ("room", "microphone", "noise") if real else ():
        for band, line, count in (
            (Band.WIDE, [], N_RECORDED),
            (Band.NARROW, ["fixed"], N_RECORDED // 2),
        ):
            for _ in range(count):
                condition = Condition.draw([kind, *line], rng, real, SNR_DB)
                yield Session(f"recorded {kind}", band, next(pools), condition)
    for graph, kinds in FILTERS.items():
        before = Condition.draw(kinds, rng, noise, SNR_DB)
        condition = replace(before, effects=(*before.effects, through_ffmpeg(graph)))
        for _ in range(2):
            yield Session("FFmpeg's filters", Band.WIDE, next(pools), condition)


def assessors_without(speech, sounds):
    from app.lab.assessor.training import N_GROUPS, Material

    material = Material.record(read_corpus(speech), sounds, N_GROUPS, seed=0)
    return {kind: material.fit(left_out=kind) for kind in KINDS}


def record(sessions, scorers, assessors):
    """For each session and model, the panel; and its degradations by an assessor new to it."""

    def one(index):
        session = sessions[index]
        sides = record_sides(session, np.random.default_rng(index))
        anew = {}
        if weights := assessors.get(session.kind):
            for name, side in (("enrolment_degradations", 0), ("probe_degradations", 1)):
                anew[name] = np.array([assessment_of(p[side], weights).degradation for p in sides])
        return {name: score_panel(scorer, session, sides) for name, scorer in scorers.items()}, anew

    return parallel_map(one, range(len(sessions)), "Recording")


def judge(fitted, tested):
    """By band and kind, the targets and impostors of each panel; 1 is the threshold for 1%."""
    results, fits = defaultdict(list), {}
    for panel in tested:
        left_out = panel.kind if panel.kind in KINDS else None
        key = panel.band, panel.pool.half, left_out
        if key not in fits:
            known = [p for p in fitted if p.band is panel.band and p.pool.half != panel.pool.half]
            fits[key] = fit_allowance([p for p in known if p.kind != left_out])
        results[panel.band, panel.kind].append(distances(panel, *fits[key]))
    return results


def report(by_model):
    print(f"| Band | Condition | Panels | {' | '.join(by_model)} |")
    print("|---" * (3 + len(by_model)) + "|")
    for key, panels in sorted(next(iter(by_model.values())).items()):
        cells = []
        for results in by_model.values():
            targets, impostors = (
                np.concatenate(side) >= 1 for side in zip(*results[key], strict=True)
            )
            worst = max(np.mean(scores >= 1) for _, scores in results[key])
            cells.append(
                f"{100 * impostors.mean():.1f} ({100 * worst:.1f}) / {100 * targets.mean():.0f}"
            )
        print(f"| {key[0]} | {key[1]} | {len(panels)} | {' | '.join(cells)} |")
    print("\nStrangers accepted (in the worst panel) / speakers accepted, in percent.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="with a speakers.tsv")
    parser.add_argument("noise", type=Path)
    parser.add_argument("--rooms", type=Path, help="impulse responses to fit to")
    parser.add_argument("--real", type=Path, nargs=3, metavar=("ROOMS", "MICROPHONES", "AMBIENCES"))
    parser.add_argument("--assessor", type=Path, help="speech to train assessors on")
    parser.add_argument("--model", action="append")
    options, settings = parser.parse_args(), load_settings()
    names = options.model or models_in_use(settings)
    scorers = {name: Scorer.load(find_model(name, settings.data_dir)) for name in names}
    sounds = Sounds.read(options.noise, options.rooms)
    real = options.real and Sounds.read(options.real[2], *options.real[:2])
    people = [
        Measured(each.sex, [], [], [], sides_of(*read_sessions(each)))
        for each in read_corpus(options.corpus)
    ]
    simulated = plan_sessions(people, sounds, seed=0)
    assessors = assessors_without(options.assessor, sounds) if options.assessor else {}
    recorded = record([*simulated, *unseen_sessions(people, sounds, real)], scorers, assessors)
    report(
        {
            name: judge(
                [panels[name] for panels, _ in recorded[: len(simulated)]],
                [replace(panels[name], **anew) for panels, anew in recorded],
            )
            for name in scorers
        }
    )


if __name__ == "__main__":
    main()
