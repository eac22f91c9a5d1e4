"""An evaluation's results (C25 to C31)."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import Field

from gca.engine.log.limits import Limits
from gca.engine.log.plan import Design, Model
from gca.projections.analysis import eligibility, provenance, spending
from gca.projections.analysis.against import Against, against
from gca.projections.analysis.provenance import Marked
from gca.projections.analysis.rescoring import stored_rules
from gca.projections.analysis.scales import Scale, scale_of
from gca.projections.analysis.spending import Cost, Served
from gca.projections.notebook import Tabular
from gca.projections.output import Output, Scores, grouped, mean_scores
from gca.projections.tables.activity import State
from gca.projections.tables.database import Tables
from gca.projections.tables.rows import EvaluationRow
from gca.projections.tables.view import Scored, View, tags_of
from gca.protocol.errors import Mismatch, TooNew
from gca.protocol.families import family_of
from gca.protocol.judge.scoring import mean
from gca.protocol.metrics import anchor, statistics
from gca.protocol.metrics.statistics import Interval, mean_or_none
from gca.protocol.names import AVERAGE, MEASURES

UNNAMED_LINES = "Under {} the judge is not told who speaks, unless the actor writes its own name."
_SCENES_FOR_A_SOUND_INTERVAL = 20


class SessionCounts(Output):
    complete: int
    failed: int
    pending: int
    unjudged: int
    """Played under --no-judge."""

    @property
    def total(self) -> int:
        return self.complete + self.failed + self.pending + self.unjudged

    @property
    def unfinished(self) -> int:
        return self.failed + self.pending


class LineCounts(Output):
    total: int
    empty: int
    truncated: int | None
    refused: int | None
    """Like `truncated`, it is None where an import does not say."""


class Group(Output):
    sessions: int
    scores: Scores


class Runs(Output):
    means: dict[int, Group]
    sd: Scores
    """Of the runs' means (ddof=1)."""


class Rounds(Output):
    """R, over the sessions that were played to their end."""

    mean: float | None
    median: float | None
    counts: dict[int, int]


class Counters(Output):
    lines: LineCounts
    runs: Runs
    splits: dict[str, Group]
    rounds: Rounds
    nsp_fallback_rate: float | None
    early_end_rate: float | None


class Ranking(Output):
    eligible: bool
    reasons: list[str]
    anchor_pending: bool = Field(serialization_alias="anchorPending")


class Failure(Output):
    session: int
    scene: str
    reason: str | None


class Summary(Marked, Tabular):
    """A row of `gca list`."""

    created: datetime
    tags: dict[str, str] = {}
    state: State = "idle"
    """Only `evaluations`, `results` and `watch` look for a process that is driving it."""
    kind: str
    protocol: str
    off_protocol: list[str]
    actor: str
    judge: str | None
    scale: Scale | None
    """None only if it is `unreadable`."""
    sessions: SessionCounts
    scores: Scores
    unreadable: str | None = None
    """Why this gca cannot read the evaluation, if it cannot. Little else is then known."""

    def in_state(self, state: State) -> Self:
        """A run that died with nothing left to do has lost nothing."""
        harmless = state == "dead" and not self.sessions.unfinished
        return self.model_copy(update={"state": "idle" if harmless else state})

    def brief(self) -> dict[str, object]:
        scored = f"{self.sessions.complete}/{self.sessions.total}"
        facts = {"name": self.name, "id": self.id, "Average": self.scores[AVERAGE]}
        return facts | {"scored": scored, "marks": self.labels}

    def rows(self) -> list[dict[str, Any]]:
        return [{"measure": measure, "score": score} for measure, score in self.scores.items()]

    def remarks(self) -> list[str]:
        return [finding.why for finding in self.findings]


class Results(Summary):
    digest: str
    design: Design
    """What was measured: models, prompts, scenes and variants."""
    limits: Limits | None
    """The last run's budget, prices and caps, which a resume keeps."""
    scenes: int
    upper_clipped: Scores = Field(serialization_alias="upperClipped")
    ci95: dict[str, Interval | None]
    rules: dict[str, Group]
    """Scores under the rules that `gca rebuild --scoring` has added."""
    bleu: float | None
    rouge_l: float | None
    gca: Counters
    mended: dict[str, int]
    """The tolerant reading's mends, by kind."""
    cost: Cost
    served: dict[str, list[Served]]
    ranking: Ranking
    failures: list[Failure]
    notes: list[str]
    stopped: str | None
    """Why the last run stopped early, if it did."""
    against: Against | None = None

    def rows(self) -> list[dict[str, Any]]:
        return [
            row | dict(zip(("low", "high"), self.ci95[row["measure"]] or (None, None), strict=True))
            for row in super().rows()
        ]

    def remarks(self) -> list[str]:
        return [*super().remarks(), *self.notes]

    @property
    def resumable(self) -> bool:
        """Whether sessions are owed. Those that a verdict spared are not."""
        return self.sessions.unfinished > 0 and not (self.stopped_early and self.against)

    @property
    def succeeded(self) -> bool:
        return self.valid and not self.resumable and not (self.against and self.against.obstacle)


def model_label(model: Model) -> str:
    """C17: request fields such as reasoning settings are shown beside the name."""
    if model.function_name:
        return f"{model.model} (a Python function)"
    return model.model if model.extra == "{}" else f"{model.model} {model.extra}"


def listed(tables: Tables, row: EvaluationRow) -> Summary:
    """An evaluation that cannot be read is listed too, with the reason."""
    try:
        return summary(View(tables, row))
    except (Mismatch, TooNew) as error:
        return Summary(
            id=row.evaluation,
            name=row.name,
            created=_created(row),
            kind="unknown",
            protocol="unknown",
            off_protocol=[],
            actor="unknown",
            judge=None,
            scale=None,
            simulated=False,
            partial=True,
            valid=False,
            findings=[],
            sessions=SessionCounts(complete=0, failed=0, pending=0, unjudged=0),
            scores=mean_scores([]),
            unreadable=str(error) if row.design else row.stopped,
        )


def _created(row: EvaluationRow) -> datetime:
    return datetime.fromtimestamp(int(row.created_at), UTC)


def summary(view: View) -> Summary:
    design = view.design
    statuses = Counter(session.status for session in view.sessions)
    counts = SessionCounts(
        complete=statuses["complete"],
        failed=statuses["failed"] + statuses["damaged"],
        pending=statuses["pending"],
        unjudged=statuses["unjudged"],
    )
    judge = design.models.get("judge")
    return Summary(
        **dict(provenance.marks(view)),
        created=_created(view.row),
        tags=tags_of(view.row),
        kind=design.kind,
        protocol=provenance.protocol_label(view),
        off_protocol=provenance.off_protocol(view),
        actor=model_label(design.models["actor"]),
        judge=model_label(judge) if judge else None,
        scale=scale_of(view),
        sessions=counts,
        scores=mean_scores(s.scores for s in view.scored),
    )


def intervals(scored: list[Scored]) -> dict[str, Interval | None]:
    by_scene = grouped(scored, lambda s: s.session.scene)
    bootstrap = statistics.Bootstrap(
        {scene: [[*s.scores, mean(s.scores)] for s in same] for scene, same in by_scene.items()}
    )
    return {measure: bootstrap.interval(i) for i, measure in enumerate(MEASURES)}


def ranking(view: View, served: dict[str, list[Served]]) -> Ranking:
    reasons = eligibility.against_ranking(view, served)
    reasons += [eligibility.PENDING] * anchor.ANCHOR_PENDING
    return Ranking(eligible=not reasons, reasons=reasons, anchor_pending=anchor.ANCHOR_PENDING)


def results(view: View) -> Results:
    usage = spending.usage_of(view)
    served = spending.served(usage)
    sessions = view.sessions
    return Results(
        **dict(summary(view)),
        digest=view.digest,
        design=view.design,
        limits=view.limits,
        scenes=len(view.scenes),
        upper_clipped=mean_scores([p.upper_clipped for p in s.parts] for s in view.scored),
        ci95=intervals(view.scored),
        rules={
            rule: Group(sessions=len(scores), scores=mean_scores(scores))
            for rule, scores in stored_rules(view).items()
        },
        bleu=mean_or_none([s.bleu for s in sessions if s.bleu is not None]),
        rouge_l=mean_or_none([s.rouge_l for s in sessions if s.rouge_l is not None]),
        gca=_counters(view),
        mended=_mended(view),
        cost=spending.cost(view, usage),
        served=served,
        ranking=ranking(view, served),
        failures=[
            Failure(session=s.session, scene=s.scene, reason=s.reason)
            for s in sessions
            if s.status in ("failed", "damaged")
        ],
        notes=[*spending.served_changes(served), *_notes(view)],
        stopped=view.row.stopped,
        against=_against(view),
    )


def _against(view: View) -> Against | None:
    test, baseline = against(view), view.design.against
    if not (test and baseline):
        return None
    return test.model_copy(update={"baseline": view.name_of(baseline.source)})


def _notes(view: View) -> list[str]:
    design, notes = view.design, []
    if 1 < (scenes := len({s.session.scene for s in view.scored})) < _SCENES_FOR_A_SOUND_INTERVAL:
        notes.append(f"With {scenes} scenes, the intervals are narrower than they should be.")
    if misread := view.evidence["judge", "misread_critique", ""]:
        notes.append(f"Critiques that may not be scored as the judge meant them (C23): {misread}.")
    notes += [f"The {role}'s endpoint moved to {to.url}." for role, to in view.moves.items()]
    if view.stopped_early:
        notes.append(
            f"Stopped early, with {len(view.scored)} of {len(view.sessions)} sessions scored. This "
            f"is not a full score; `gca extend {view.id}` completes it."
        )
    if design.against and not against(view):
        notes.append(
            "It was extended before it had a verdict. For one, run "
            f"`gca compare {view.id} {design.against.source.id}`."
        )
    for guest, count in Counter(s.guest for s in view.sessions if s.guest).items():
        notes.append(f"Sessions in which the Python function {guest} acted: {count:,}.")
    if chinese := sum(bool(scene.language) for scene in view.scenes.values()):
        notes.append(f"Scenes in Chinese, whose BLEU and ROUGE-L count characters: {chinese:,}.")
    if not view.rules.names_lines:
        notes.append(UNNAMED_LINES.format(design.protocol))
    if design.left_out:
        notes.append(f"Partial: {design.left_out} sessions were unfinished at the source.")
    for role, model in design.models.items():
        if model.dropped:
            notes.append(
                f"Not sent to the {role}, as C17 forbids: {', '.join(model.dropped)}. "
                f"Off-protocol, use --{role}-sampling and --{role}-temperature."
            )
        if model.family != family_of(model.model) and model.model != model.function_name:
            notes.append(f"The {role} is treated as one of the {model.family} family.")
    return notes


def _mended(view: View) -> dict[str, int]:
    kinds: Counter[str] = Counter()
    for (_, sign, kind), count in view.evidence.items():
        if sign == "mended":
            kinds[kind] += count
    return dict(kinds.most_common())


def _group(scored: list[Scored]) -> Group:
    return Group(sessions=len(scored), scores=mean_scores(s.scores for s in scored))


def _counters(view: View) -> Counters:
    sums = ", ".join(f"coalesce(sum({column}), 0)" for column in LineCounts.model_fields)
    (lines,) = view.tables.query(f"SELECT {sums} FROM gca_lines WHERE evaluation = ?", view.id)
    unknown: dict[str, Any] = {"truncated": None, "refused": None} if view.design.unmarked else {}
    by_run = grouped(view.scored, lambda s: s.session.run)
    runs = {run: _group(by_run[run]) for run in sorted(by_run)}
    by_split = grouped(view.scored, lambda s: view.scenes[s.session.scene].split)
    played = [session for session in view.sessions if session.ended_early is not None]
    rounds = [session.rounds for session in played]
    choices = sum(session.choices for session in played)
    return Counters(
        lines=LineCounts(**dict(zip(LineCounts.model_fields, lines, strict=True)) | unknown),
        runs=Runs(
            means=runs,
            sd={
                measure: statistics.standard_deviation(
                    [r.scores[measure] or 0 for r in runs.values()]
                )
                for measure in MEASURES
            },
        ),
        splits={split: _group(by_split[split]) for split in sorted(filter(None, by_split))},
        rounds=Rounds(
            mean=mean_or_none(rounds),
            median=statistics.median(rounds),
            counts=dict(sorted(Counter(rounds).items())),
        ),
        nsp_fallback_rate=sum(s.fallbacks for s in played) / choices if choices else None,
        early_end_rate=mean_or_none([bool(session.ended_early) for session in played]),
    )
