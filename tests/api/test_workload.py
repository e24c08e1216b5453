import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.scoring.scorer import Scorer
from tests import clips
from tests.serving import eventually


@pytest.mark.parametrize("database_url", [None])
def test_a_decision_overtakes_long_requests(start, monkeypatch):
    client, measure, at_work = start(max_queued_requests=3), Scorer.measure, set()
    client.enrol("john", "john-1")
    long = clips.saved(np.tile(clips.samples_of("linda-1"), 30))

    def noting(scorer, speech):
        at_work.add(threading.get_ident())
        return measure(scorer, speech)

    monkeypatch.setattr(Scorer, "measure", noting)
    with ThreadPoolExecutor() as pool:
        requests = [pool.submit(client.identify, long, window_seconds=1) for _ in range(3)]
        # As many as the queue holds, and more than there are threads for decisions.
        eventually(lambda: len(at_work) == 3 or any(each.done() for each in requests))
        eventually(lambda: client.upload("/verify", "john-2", speaker_id="john").is_success)
        assert not any(each.done() for each in requests)
    assert all(len(each.result()["segments"]) > 100 for each in requests)
