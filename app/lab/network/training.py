"""Trains the network from a corpus and writes it as a model folder."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from app.errors import SetupError
from app.lab.conditions import SIMULATED, Sounds
from app.lab.corpus import Speaker
from app.lab.network.encoder import Encoder
from app.lab.network.export import export, refit_embedding
from app.lab.network.learner import Learner
from app.lab.network.lines import line_directions
from app.lab.network.speech_store import SpeechStore
from app.lab.network.voices import MEL, Voices
from app.models.neural import LINES_FILE, NETWORK_FILE, FrontEnd, NeuralModel
from app.models.registry import digest_of, write_description

DEFAULT_STEPS = 13_500
VOICES_PER_BATCH = 64
RIVALS_PER_BATCH = 3000
#: From one word to a short sentence.
CROP_FRAMES = (24, 48, 72, 96, 120)
#: For the last tenth of the steps, since most probes and all enrolments are longer.
LATE_CROP_FRAMES = (32, 120, 200)
CHECKPOINT_STEPS = 250


def train_network(
    speakers: Sequence[Speaker],
    folder: Path,
    checkpoint: Path,
    *,
    sounds: Sounds = SIMULATED,
    steps: int = DEFAULT_STEPS,
    seed: int = 0,
) -> None:
    """Write the network and its description into `folder`. An existing `checkpoint` is resumed."""
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    # Beside the checkpoint, because the system's temporary folder is often held in memory.
    with tempfile.TemporaryFile(dir=checkpoint.parent) as scratch:
        voices = Voices(SpeechStore.read(speakers, scratch), sounds)
        run = digest_of([speaker.name for speaker in speakers], len(sounds.noises), steps, seed)
        encoder = fit_encoder(voices, checkpoint, run, steps, seed)
        refit_embedding(encoder, voices, int(np.clip(steps // 100, 2, 200)), seed)
    export(encoder, folder / NETWORK_FILE)
    describe(folder, speakers)


def describe(folder: Path, speakers: Sequence[Speaker]) -> None:
    """Complete the folder of an exported network."""
    front_end = asdict(FrontEnd(MEL))
    np.save(folder / LINES_FILE, line_directions(NeuralModel(folder, front_end), speakers))
    write_description(folder, "neural", front_end | {"has_lines": True})


def fit_encoder(voices: Voices, checkpoint: Path, run: str, steps: int, seed: int) -> Encoder:
    """Each step draws from its own seed, so an interrupted run ends where a whole one would."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(seed)
    learner = Learner(len(voices)).to(device)
    done = _restore(learner, checkpoint, run) if checkpoint.exists() else 0
    console, losses = Console(stderr=True), []
    for step in track(range(done, steps), "Training", console=console, transient=True):
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(rng.integers(2**62))
        drawn = voices.draw(VOICES_PER_BATCH + RIVALS_PER_BATCH)
        n_frames = rng.choice(CROP_FRAMES if step < 0.9 * steps else LATE_CROP_FRAMES)
        log_mel = torch.cat([voices.speak(drawn[:VOICES_PER_BATCH], n_frames, rng) for _ in "ab"])
        losses.append(learner.learn(log_mel.to(device), drawn.to(device), step / steps))
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            _save(learner, checkpoint, run, step + 1)
            console.print(f"Step {step + 1} of {steps}: loss {np.mean(losses):.2f}")
            losses.clear()
    return learner.encoder.cpu().eval()


def _save(learner: Learner, checkpoint: Path, run: str, done: int) -> None:
    state = {name: tensor.cpu().numpy() for name, tensor in learner.state_dict().items()}
    partial = checkpoint.with_suffix(".partial.npz")
    np.savez(partial, run=run, done=done, **state)
    partial.replace(checkpoint)


def _restore(learner: Learner, checkpoint: Path, run: str) -> int:
    """Load the state, and return the number of steps behind it."""
    with np.load(checkpoint) as saved:
        if saved["run"] != run:
            raise SetupError(
                f"{checkpoint} is from a training with other speakers, noise, steps or seed. "
                "Repeat that command to resume it, or delete the file to start afresh."
            )
        learner.load_state_dict({name: torch.tensor(saved[name]) for name in learner.state_dict()})
        return int(saved["done"])
