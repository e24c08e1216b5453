"""Checks that a file is a speaker network, and works out the front end that it expects."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from app.audio.speech import SAMPLE_RATE_HZ
from app.errors import SetupError
from app.features.mel import MelOptions
from app.models.neural import MAX_WINDOW_S, MIN_WINDOW_S, FrontEnd
from app.models.runtime import Network

_INT16_SCALE = 32768.0
_EXPECTED = (
    "Give a network from WeSpeaker or 3D-Speaker, or another that maps 16 kHz filterbanks "
    "(batch, frames, bands) of any length to embeddings (batch, dimensions)."
)


def read_network(path: Path) -> tuple[onnx.ModelProto, FrontEnd]:
    try:
        model = onnx.load(path, "protobuf", load_external_data=False)
    except DecodeError:
        raise SetupError(
            f"{path.name!r} is not an ONNX file, or is cut short. {_EXPECTED}"
        ) from None
    constants = (each.t for node in model.graph.node for each in node.attribute)
    if any(
        map(onnx.external_data_helper.uses_external_data, [*model.graph.initializer, *constants])
    ):
        raise SetupError(f"{path.name!r} keeps its weights in other files. Save it as one file.")
    front_end = _front_end(model)
    _try_out(model, front_end)
    return model, front_end


def _front_end(model: onnx.ModelProto) -> FrontEnd:
    """The publisher's, else sherpa-onnx's where its metadata describes one, else WeSpeaker's.

    sherpa-onnx's copies of WeSpeaker's networks do not mention the mean subtraction that they
    were trained with, so they get WeSpeaker's front end too.
    """
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    normalisation = metadata.get("feature_normalize_type")
    if metadata.get("sample_rate", str(SAMPLE_RATE_HZ)) != str(SAMPLE_RATE_HZ):
        raise SetupError(f"The network is for audio at {metadata['sample_rate']!r} Hz. {_EXPECTED}")
    if metadata.get("framework") == "nemo" or normalisation not in (None, "", "global-mean"):
        raise SetupError(f"The network needs a front end that Voxprint lacks. {_EXPECTED}")
    n_bands = _n_bands(model)
    if normalisation is None and metadata.get("framework", "wespeaker") == "wespeaker":
        scale = 1.0 if metadata.get("normalize_samples") == "1" else _INT16_SCALE
        return FrontEnd(MelOptions(n_bands=n_bands, window="hamming"), scale, subtract_mean=True)
    if metadata.get("framework") == "3d-speaker":
        # As in its `speakerlab/process/processor.py`. sherpa-onnx stops at 7,600 Hz.
        return FrontEnd(MelOptions(n_bands=n_bands), subtract_mean=True)
    return FrontEnd(
        MelOptions(n_bands=n_bands, high_hz=7600),
        sample_scale=_INT16_SCALE if metadata.get("normalize_samples") == "0" else 1.0,
        subtract_mean=bool(normalisation),
        pad_edges=True,
    )


def _n_bands(model: onnx.ModelProto) -> int:
    constants = {each.name for each in model.graph.initializer}
    shapes = [
        [
            size.dim_value if size.dim_value > 0 else "any"
            for size in each.type.tensor_type.shape.dim
        ]
        for each in model.graph.input
        if each.name not in constants
    ]
    if len(shapes) != 1 or len(shapes[0]) != 3 or shapes[0][1] != "any":
        raise SetupError(f"The network's inputs have the shapes {shapes}. {_EXPECTED}")
    return 80 if shapes[0][2] == "any" else int(shapes[0][2])


def _try_out(model: onnx.ModelProto, front_end: FrontEnd) -> None:
    """Run it on the shortest and the longest input that the service will give it."""
    hiss = np.random.default_rng(0).normal(0, 0.05, MAX_WINDOW_S * SAMPLE_RATE_HZ).astype("f4")
    try:
        network = Network(model.SerializeToString())
        short = network.embed(front_end.features(hiss[: round(MIN_WINDOW_S * SAMPLE_RATE_HZ)]))
        long = network.embed(front_end.features(hiss))
    except Exception as error:  # The runtime's errors share no narrower base.
        raise SetupError(f"The network does not run: {str(error)!r}. {_EXPECTED}") from None
    if short.shape != long.shape or long.ndim != 1 or long.dtype != np.float32:
        raise SetupError(f"The network gives {long.dtype} of shape {long.shape}. {_EXPECTED}")
    if not (np.isfinite(np.append(short, long)).all() and long.any()):
        raise SetupError(f"The network gives zeros or values that are not finite. {_EXPECTED}")
