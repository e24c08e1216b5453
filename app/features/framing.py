"""Cut samples into overlapping frames."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.arrays import Floats


def frame(samples: Floats, frame_length: int, hop_length: int) -> Floats:
    """A read-only (n_frames, frame_length) view of whole frames; none if the samples are too few.

    Lengths are in samples. Frame `i` starts at `i * hop_length`, as with Kaldi's `snip_edges`.
    """
    if len(samples) < frame_length:
        return np.empty((0, frame_length), samples.dtype)
    return sliding_window_view(samples, frame_length)[::hop_length]
