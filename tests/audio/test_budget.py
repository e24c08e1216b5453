from itertools import permutations

import numpy as np
import pytest

from app.audio.budget import SpeechBudget
from app.audio.frames import scan
from app.audio.recording import Excerpt
from tests.audio.helpers import voice


@pytest.mark.parametrize(
    ("limit_s", "expected_s"),
    [(20, [1, 2, 4, 5]), (11, [1, 2, 4, 4]), (9, [1, 2, 3, 3]), (5.5, [1, 1.5, 1.5, 1.5])],
)
def test_short_files_are_whole_and_long_ones_share_the_rest_in_any_order(limit_s, expected_s):
    whole = Excerpt(scan(np.tile(voice(), 2)), 0)
    files = {seconds: Excerpt(whole.first(seconds).frames, 0) for seconds in (1, 2, 4, 5)}
    for order in permutations(files):
        budget = SpeechBudget(limit_s)
        for seconds in order:
            budget.add(files[seconds].first(budget.most_for_next_s))
        kept = sorted(zip(order, budget.excerpts, strict=True), key=lambda pair: pair[0])
        assert [excerpt.speech_s for _, excerpt in kept] == pytest.approx(expected_s), order
