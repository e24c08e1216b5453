"""Finding the speakers who sound most like some speech."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.errors import EnrolmentNeeded, Rebuilding
from app.scoring.scorer import Probe, Scorer
from app.service.context import ServedModel, Service
from app.service.matching import Match, Prober
from app.service.rebuilding import rebuild
from app.store import speakers, voiceprints
from app.store.speakers import Speaker
from app.store.voiceprints import Voiceprints

# A replica on another model leaves a trickle of speakers without this one's voiceprint.
_MOST_BUILT_IN_REQUEST = 2


@dataclass(frozen=True)
class Ranking:
    best_first: list[tuple[Speaker, Match]]
    n_searched: int
    scorer: Scorer
    #: As the best candidate met it.
    probe: Probe


def rank(
    prober: Prober,
    people: Sequence[Speaker],
    enrolled: Mapping[int, Voiceprints],
    top_k: int,
    n_searched: int,
) -> Ranking:
    matches = prober.match(enrolled)
    scored = [(person, matches[person.key]) for person in people if person.key in matches]
    scored.sort(key=lambda pair: (-pair[1].score, pair[0].speaker_id))
    probe = scored[0][1].probe if scored else prober.probe(prober.band)
    return Ranking(scored[:top_k], n_searched, prober.scorer, probe)


def search(
    service: Service, model: ServedModel, prober: Prober, group: str | None, top_k: int
) -> Ranking:
    """Shortlist in memory, then score the shortlist exactly from the database."""
    roster = model.roster(prober.band)
    group_number = roster.group_number(group)
    keys: list[int] = []
    n_searched = 0
    for band, gallery in roster.galleries.items():
        if count := gallery.count(group_number):
            gallery.scorer = prober.scorer
            keys += gallery.shortlist(prober.probe(band), top_k, group_number).tolist()
            n_searched += count
    with service.database.read() as session:
        people = [each for each in speakers.by_key(session, keys) if group in (None, each.group)]
        enrolled = voiceprints.load(session, model.fingerprint, keys)
    return rank(prober, people, enrolled, top_k, n_searched)


def require_whole_gallery(service: Service, model: ServedModel, group: str | None) -> None:
    """Refuse to search part of a gallery: "nobody" would then be a wrong answer."""
    waiting = model.backlog.waiting(group)
    if 0 < len(waiting) <= _MOST_BUILT_IN_REQUEST:
        for key in set(waiting) - model.backlog.unbuildable:
            rebuild(service, model, key)
        waiting = model.backlog.waiting(group)
    if not waiting:
        return
    if model.backlog.unbuildable.issuperset(waiting):
        raise EnrolmentNeeded(
            f"{len(waiting)} speakers have no voiceprint of the model {model.name!r}, and their "
            "speech was not kept or cannot be used. GET /models names them: delete them, or enrol "
            "them afresh with PUT on their samples."
        )
    raise Rebuilding(
        f"The voiceprints of {len(waiting)} speakers are still being built for the model "
        f"{model.name!r}. GET /models shows the progress.",
        retry_after_s=5,
    )
