from app.audio.decoding import read_samples
from app.audio.recording import speech_in
from app.models.registry import find_model
from app.scoring.scorer import Scorer
from app.scoring.trial import ProbeScorer
from tests.real_speech import ROOT


def test_a_trial_keeps_no_other_voiceprint_in_memory(tmp_path):
    """An hour in windows of a second keeps 3,600 of them."""
    scorer = Scorer.load(find_model("neural", tmp_path))
    speech = speech_in(read_samples(ROOT / "examples" / "john-1.wav"))
    vector = scorer.voiceprint(scorer.measure(speech))
    enrolled = [{speech.band: vector.copy()} for _ in range(5)]
    assert ProbeScorer.of(scorer, speech).trials(enrolled)[0].voiceprint.base is None
