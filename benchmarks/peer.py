"""What a user would write instead: FastAPI around sherpa-onnx, with speakers in a dictionary."""

import os
import sys
from collections.abc import Callable
from threading import Semaphore
from typing import Annotated

import numpy as np
import sherpa_onnx
import soundfile
import uvicorn
from fastapi import FastAPI, Form, UploadFile


def in_sherpa_onnx(model_file: str) -> Callable[[np.ndarray, int], np.ndarray]:
    """Samples and their rate to an embedding of unit length."""
    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=model_file, num_threads=1)
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)

    def embed(samples: np.ndarray, rate_hz: int) -> np.ndarray:
        stream = extractor.create_stream()
        stream.accept_waveform(rate_hz, samples)
        stream.input_finished()
        embedding = np.array(extractor.compute(stream))
        return embedding / np.linalg.norm(embedding)

    return embed


def create_app(model_file: str) -> FastAPI:
    embed_samples = in_sherpa_onnx(model_file)
    # sherpa-onnx releases the interpreter lock, so one thread per core keeps every core busy.
    cores = Semaphore(os.cpu_count() or 1)
    voices: dict[str, np.ndarray] = {}
    app = FastAPI()

    def embed(audio: UploadFile) -> np.ndarray:
        with cores:
            return embed_samples(*soundfile.read(audio.file, dtype="float32"))

    @app.get("/health")
    def health() -> None:
        pass

    @app.post("/speakers", status_code=201)
    def enrol(speaker_id: Annotated[str, Form()], audio: UploadFile) -> None:
        voices[speaker_id] = embed(audio)

    @app.post("/verify")
    def verify(speaker_id: Annotated[str, Form()], audio: UploadFile) -> dict[str, bool]:
        return {"accepted": bool(voices[speaker_id] @ embed(audio) > 0.5)}

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(sys.argv[1]), port=int(sys.argv[2]), log_level="warning")
