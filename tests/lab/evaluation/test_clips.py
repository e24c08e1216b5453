import numpy as np
import pytest

from app.audio.decoding import read_samples
from app.lab.evaluation.clips import cuts, extract_enrolment
from tests.lab.corpora import example


@pytest.mark.parametrize(
    ("file_s", "seconds", "expected"),
    [
        (20, None, [(0, 20)]),
        (20, 5, [(0, 5), (10, 15)]),
        (19.95, 10, [(0, 10), (10, 19.95)]),
        (14, 5, [(0, 5)]),
        (3, 5, [(0, 3)]),
        (60, 20, [(0, 20)]),  # a second cut would overlap the first
        (10, 0.1, [(0, 0.1)]),
    ],
)
def test_probes_are_cut_at_0_and_10_seconds(file_s, seconds, expected):
    times = np.arange(round(file_s * 16_000)) / 16_000
    parts = cuts(times, seconds)
    assert [(start_s, round(part[-1], 2)) for start_s, part in parts] == expected
    assert all(part[0] == start_s for start_s, part in parts)


def test_an_enrolment_keeps_to_the_services_limit():
    recordings = iter([read_samples(example("john", 1))] * 10)
    speeches = extract_enrolment(recordings, 7)
    assert [speech.seconds for speech, _ in speeches] == [0.7] * 10
