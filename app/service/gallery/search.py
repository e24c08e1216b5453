"""Finding the speakers who sound most like some speech."""

from app.errors import EnrolmentNeeded, Rebuilding
from app.scoring.ranking import Ranking, rank
from app.scoring.trial import ProbeScorer
from app.service.context import ServedModel, Service
from app.service.gallery.rebuild import rebuild
from app.store import speakers, voiceprints
from app.store.speakers import Speaker

# A replica on another model leaves a trickle of speakers without this one's voiceprint.
_MOST_BUILT_IN_REQUEST = 2


def search(
    service: Service, model: ServedModel, probe_scorer: ProbeScorer, group: str | None, top_k: int
) -> Ranking[Speaker]:
    """Shortlist in memory, then score the shortlist exactly from the database."""
    cache = model.cache(probe_scorer.band)
    group_number = cache.group_number(group)
    keys: list[int] = []
    n_searched = 0
    for band, gallery in cache.galleries.items():
        if count := gallery.count(group_number):
            gallery.scorer = probe_scorer.scorer
            keys += gallery.shortlist(probe_scorer.probe(band), top_k, group_number).tolist()
            n_searched += count
    with service.database.read() as session:
        people = [each for each in speakers.by_key(session, keys) if group in (None, each.group)]
        enrolled = voiceprints.load(session, model.fingerprint, keys)
    people.sort(key=lambda each: each.speaker_id)
    shortlist = {each: enrolled[each.key] for each in people if each.key in enrolled}
    return rank(probe_scorer, shortlist, top_k, n_searched)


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
