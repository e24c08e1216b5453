from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.scoring import gallery as gallery_module
from app.scoring.gallery import Gallery
from tests.scoring.toys import Cosine, Manhattan, measurement, toy_scorer


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """A few thousand rows then fill many blocks, nearly all of them 8-bit."""
    monkeypatch.setattr(gallery_module, "_BLOCK_VALUES", 38 * 200)
    monkeypatch.setattr(gallery_module, "_EXACT_VALUES", 38 * 50)


def voiceprints_of(scorer, rng, count):
    return scorer.voiceprints([measurement(rng, rng.uniform(0.5, 90)) for _ in range(count)])


def exact_best(scorer, probe, keys, voiceprints, top_k):
    return set(keys[np.argsort(-scorer.score(probe, voiceprints).llr)[:top_k]])


@pytest.mark.parametrize("model", [Cosine(), Manhattan()])
@pytest.mark.parametrize("top_k", [1, 10, 1000])
@pytest.mark.parametrize("group", [None, 1])
def test_shortlist_holds_the_exact_best(rng, model, top_k, group):
    scorer = toy_scorer(model, rng)
    keys, groups = rng.permutation(5000), rng.integers(0, 3, 5000)
    voiceprints = voiceprints_of(scorer, rng, 5000)
    gallery = Gallery(scorer)
    gallery.put(keys, groups, voiceprints)
    member = np.ones(5000, bool) if group is None else groups == group
    for _ in range(10):
        probe = scorer.probe(measurement(rng, rng.uniform(0.5, 30)))
        shortlist = gallery.shortlist(probe, top_k, group)
        assert exact_best(scorer, probe, keys[member], voiceprints[member], top_k) <= set(shortlist)
        assert set(shortlist) <= set(keys[member])
        assert len(set(shortlist)) == len(shortlist) <= 1.25 * top_k + 4


def test_any_sequence_of_changes_matches_a_dictionary(rng):
    scorer = toy_scorer(Cosine(), rng)
    gallery, truth = Gallery(scorer), {}
    possible = np.append(np.arange(900), [-7, 2**40, 2**62])
    for _ in range(150):
        keys = rng.choice(possible, rng.integers(1, 60), replace=False)
        if truth and rng.random() < 0.4:
            gallery.remove(keys)
            truth = {key: value for key, value in truth.items() if key not in set(keys)}
        else:
            groups, voiceprints = (
                rng.integers(0, 3, len(keys)),
                voiceprints_of(scorer, rng, len(keys)),
            )
            gallery.put(keys, groups, voiceprints)
            truth |= {k: (g, v) for k, g, v in zip(keys, groups, voiceprints, strict=True)}
        probe = scorer.probe(measurement(rng))
        assert gallery.count() == len(truth)
        assert gallery.count(2) == sum(group == 2 for group, _ in truth.values())
        assert set(gallery.shortlist(probe, 1000)) == set(truth)
        held = np.array([voiceprint for _, voiceprint in truth.values()])
        best = exact_best(scorer, probe, np.array(list(truth)), held, 1)
        assert best <= set(gallery.shortlist(probe, 1))


def test_nobody_to_search_gives_an_empty_shortlist(rng):
    scorer = toy_scorer(Cosine(), rng)
    gallery, probe = Gallery(scorer), scorer.probe(measurement(rng))
    gallery.remove(np.array([1]))
    assert len(gallery.shortlist(probe, 5)) == 0
    gallery.put(np.arange(500), np.zeros(500, int), voiceprints_of(scorer, rng, 500))
    assert len(gallery.shortlist(probe, 5, group=9)) == gallery.count(9) == 0


def test_removal_overwrites_the_gallery_s_copy_and_not_the_caller_s(rng):
    scorer = toy_scorer(Cosine(), rng)
    gallery, voiceprints = Gallery(scorer), voiceprints_of(scorer, rng, 2)
    gallery.put(np.arange(2), np.zeros(2, int), voiceprints)
    held = gallery._blocks[0]._columns["vector"]
    assert held.all()
    gallery.remove(np.array([0]))
    assert not held.any()
    assert voiceprints.all()


def test_a_search_finds_a_speaker_while_others_come_and_go(rng):
    scorer = toy_scorer(Cosine(), rng)
    gallery, voice = Gallery(scorer), measurement(rng)
    others, keys = voiceprints_of(scorer, rng, 600), np.arange(1, 601)
    gallery.put(np.array([0]), np.array([0]), scorer.voiceprints([voice]))

    def work(index):
        if index % 2:
            gallery.put(keys, keys % 2, others)
            gallery.remove(keys[::3])
        return gallery.shortlist(scorer.probe(voice), 1)[0]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(200))) == {0}
