"""Which enrolled speaker is this, if any?"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

from app.audio.decoding import AudioSource
from app.service import guards, results
from app.service.access import Caller
from app.service.context import ServedModel, Service
from app.service.deciding import Outcome, Terms, admit, because, conclude
from app.service.directory import find_speakers
from app.service.listening import hear_probe, heard
from app.service.matching import Bar, Match, Policy, Prober
from app.service.rebuilding import voiceprints_of
from app.service.results import Candidate, Identification
from app.service.retries import first_answer, retry_name
from app.service.search import Ranking, rank, require_whole_gallery, search
from app.store.speakers import Speaker


@dataclass(frozen=True)
class Among:
    """Whom to search, and how many candidates to return."""

    group: str | None = None
    speaker_ids: Sequence[str] = ()
    top_k: int = 5


def identify(
    service: Service, caller: Caller, among: Among, source: AudioSource, terms: Terms
) -> Identification:
    model = service.model(terms.model)
    policy = Policy.of(service.settings, caller, terms.threshold, terms.false_accept_rate)
    claimed = find_speakers(service, caller, among.speaker_ids, among.group)
    retry = retry_name(caller, terms, source, "identify", among)
    if answer := first_answer(service, Identification, retry):
        return answer
    admit(service, caller, terms, claimed)
    searcher = searcher_for(service, caller, model, among, claimed)

    recording = hear_probe(service.settings, source)
    prober = Prober.of(model.scorer(), recording.speech)
    finding = Finding.of(searcher(prober), policy)
    outcome = finding.outcome(caller, model.name, claimed, heard(recording))
    return conclude(service, caller, terms, outcome, recording, retry)


def searcher_for(
    service: Service, caller: Caller, model: ServedModel, among: Among, claimed: list[Speaker]
) -> Callable[[Prober], Ranking]:
    if claimed:
        enrolled = voiceprints_of(service, model, claimed)
        return lambda prober: rank(prober, claimed, enrolled, among.top_k, len(claimed))
    group = caller.scope(among.group)
    require_whole_gallery(service, model, group)
    return lambda prober: search(service, model, prober, group, among.top_k)


@dataclass(frozen=True)
class Finding:
    """A ranking held against its threshold, which is the best candidate's."""

    ranking: Ranking
    bar: Bar
    #: Those who reach that threshold, and their own. Nobody, if the best does not.
    passing: list[tuple[Speaker, Match]]

    @classmethod
    def of(cls, ranking: Ranking, policy: Policy, n_looks: int = 1) -> Finding:
        """`n_looks` searches share the false-accept rate."""
        chances = max(ranking.n_searched, 1) * n_looks
        voiceprint = ranking.best_first[0][1].voiceprint if ranking.best_first else None
        bar = policy.bar(ranking.scorer, ranking.probe, voiceprint, chances)
        # A runner-up who shares the probe's conditions may need more than the best does.
        own = replace(policy, floor=None)
        passing = [
            (speaker, match)
            for speaker, match in ranking.best_first
            if match.score >= bar.threshold
            and match.score
            >= own.bar(ranking.scorer, match.probe, match.voiceprint, chances).threshold
        ]
        return cls(ranking, bar, passing)

    @property
    def named(self) -> Speaker | None:
        return self.passing[0][0] if self.passing else None

    @property
    def best_score(self) -> float | None:
        return self.ranking.best_first[0][1].score if self.ranking.best_first else None

    def outcome(
        self, caller: Caller, model_name: str, claimed: Sequence[Speaker], used: results.Heard
    ) -> Outcome[Identification]:
        shown = self.ranking.best_first
        if not caller.is_administrator:
            # Runners-up in a claim are refunded their attempt, so their scores stay hidden.
            shown = self.passing[:1] if claimed else self.passing
        answer = Identification(
            speaker_id=self.named.speaker_id if self.named else None,
            candidates=[Candidate(speaker_id=who.speaker_id, score=m.score) for who, m in shown],
            searched=self.ranking.n_searched,
            model=model_name,
            **because(None if self.named else guards.BELOW_THRESHOLD),
            **asdict(self.bar),
            **dict(used),
        )
        return Outcome("identify", answer, self.best_score, claimed, self.named)
