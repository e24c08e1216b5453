import gc
import tracemalloc
from contextlib import closing
from fractions import Fraction

from app.audio.live import LiveAudio
from app.scoring.checkpoints import CLAIM, SEARCH
from app.scoring.scorer import Scorer
from app.service.admin.access import ADMINISTRATOR
from app.service.calls.session import Call
from app.service.calls.tickets import CallConfig
from app.service.context import Service
from tests.calling import pcm, sqlite_only


def spent(schedule, stop_at):
    """The share of the rate that a call uses if its final answer comes in that second."""
    looks = {stop_at, *filter(schedule.has_checkpoint, range(1, stop_at))}
    return sum(Fraction(1, schedule.n_comparisons(second)) for second in looks)


def test_no_call_spends_more_than_the_rate():
    assert max(spent(CLAIM, second) for second in range(1, CLAIM.early_s[-1] + 1)) == 1
    assert max(spent(SEARCH, second) for second in range(1, 100)) < 1
    assert 0.99 < spent(SEARCH, 5 * 3600) < 1


@sqlite_only
def test_a_long_call_does_the_same_work_each_second_and_holds_no_more(make_settings, monkeypatch):
    measured_s, measure = [0.0], Scorer.measure

    def counting(scorer, speech):
        measured_s[0] += speech.seconds
        return measure(scorer, speech)

    monkeypatch.setattr(Scorer, "measure", counting)
    service, audio = Service.open(make_settings()), pcm("john-1")
    with closing(service.database):
        call = Call(service, ADMINISTRATOR, CallConfig(), LiveAudio("pcm_s16le", 16_000))
        call.begin()

        def bytes_held_after(n_clips):
            for _ in range(n_clips):
                last = call.feed(audio)[-1]
            # Each second alone, and a window of 10 s at a checkpoint every 5 s.
            assert measured_s[0] <= 3 * last.speech_seconds
            gc.collect()
            return tracemalloc.get_traced_memory()[0]

        tracemalloc.start()
        try:
            early, late = bytes_held_after(6), bytes_held_after(12)
        finally:
            tracemalloc.stop()
    # The speech in between would take 5 MB.
    assert late - early < 400_000
