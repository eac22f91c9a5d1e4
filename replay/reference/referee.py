"""Replay against the authors' code: give it the recorded replies, and compare what it does."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from gca.engine.log import events
from gca.engine.log.differences import require_same
from gca.engine.log.plan import Design, Model
from gca.engine.models.readings import LITERAL
from gca.engine.sessions.codec import Codec, wire_bytes
from gca.engine.sessions.evaluation import Evaluation, in_session, rules_of
from gca.engine.sessions.state import PROBE_LANE, lane_of
from gca.engine.sources.pins import PINS
from gca.projections.tables import rows
from gca.projections.tables.rows import Rows
from gca.projections.tables.story import Story
from gca.protocol.errors import BadInput, Mismatch
from gca.protocol.judge.critiques import OUR_LIMITS
from gca.protocol.names import DIMENSIONS, Role
from gca.protocol.play.transcripts import judge_input, to_record
from gca.protocol.steps import CritiqueAccepted, JudgingFailed
from gca.replay.outcome import ReferenceCheck
from gca.replay.reference.authors import Authors, read_sources
from gca.replay.sessions import Verified

DEPARTURES = {
    "C07": "the scene's `thought` is copied to `motivation` before they read it",
    "C11": "their `random.choice` is replaced by the protocol's draws",
    "C17a": "each reply reaches them without its reasoning and outer whitespace",
    "C18": "transport errors and their retries are left out, and a block is an empty reply",
    "C19": "each model's name reaches them as its family's",
    "C21": "`remove_inner_thoughts` is the one from their commit 624efc5",
    "C22": "the repair call after a blocked judge attempt is answered as empty, and not counted",
    "C24": "their cap at 100 is lifted, and its value is compared with upperClipped",
    "no cache": "their reply cache is unwrapped",
}
_LANES = ("conversation", *DIMENSIONS)
_ENDS = ("accepted", "failed")  # Their code has no counterpart of "limit".
_SIDES = ("the log", "the authors' code gives")


@dataclass
class _Take:
    """One go at a lane. A judge that used up its attempts starts another on a rerun."""

    calls: list[list[tuple[int, events.RequestSent]]] = field(default_factory=list)
    """Each call's sendings, with their versions."""
    replies: list[str | None] = field(default_factory=list)
    """None for a block."""
    end: str | None = None


def _takes(session: Verified) -> dict[str, list[_Take]]:
    lanes = {lane: [_Take()] for lane in _LANES}
    for version, _, event, _ in session.records:
        if (number := lane_of(event)) in (None, PROBE_LANE):
            continue
        takes = lanes[_LANES[number or 0]]
        if takes[-1].end:
            takes.append(_Take())
        take = takes[-1]
        if isinstance(event, events.RequestSent):
            if len(take.calls) == len(take.replies):
                take.calls.append([])
            take.calls[-1].append((version, event))
        elif reply := session.told.get(version):
            take.replies.append(None if reply.blocked else reply.text)
        elif isinstance(event, CritiqueAccepted):
            take.end = "accepted"
        elif isinstance(event, JudgingFailed):
            take.end = "limit" if event.code in OUR_LIMITS else "failed"
    return lanes


class Referee:
    def __init__(self, checkout: Path, design: Design) -> None:
        self._rules = rules_of(design)
        sources = read_sources(checkout, self._rules)
        if design.called and design.prompts != self._rules.official_prompts:
            raise BadInput(
                f"{design.name} used the prompts {design.prompts_name!r}. The authors' code builds "
                "its own, so --reference needs an evaluation run with --prompts coser."
            )
        self._authors = Authors(sources, self._rules.departures)
        self._departures = {name: DEPARTURES[name] for name in self._rules.departures}
        if design.rounds and "nsp" in design.called:
            self._departures["rounds"] = f"their loop is given {design.rounds} rounds"
        tolerant = [role for role in design.called if design.models[role].reading != LITERAL]
        seam = f"the replies of the {', '.join(tolerant)} reach them as that reading mended them"
        self._departures |= {"tolerant reading": seam} if tolerant else {}
        self._compared = Counter(
            dict.fromkeys(["sessions", "requests", "transcripts", "scores"], 0)
        )
        self._unchecked: Counter[str] = Counter()
        self._settings_unchecked: set[str] = set()

    def close(self) -> None:
        self._authors.close()

    def summary(self) -> ReferenceCheck:
        counted = [f"{count} {what}" for what, count in self._unchecked.items() if count]
        always = (
            "the values of BLEU and ROUGE-L, which are libraries' work (their inputs are checked)"
        )
        return ReferenceCheck(
            commit=PINS[self._rules.reference["main"]].commit,
            compared=dict(self._compared),
            departures=self._departures,
            unchecked=[*counted, *sorted(self._settings_unchecked), always],
        )

    def check(self, evaluation: Evaluation, session: Verified) -> None:
        design, story, derived = evaluation.design, session.story, session.rows
        number, entry = story.number, evaluation.entry(story.number)
        played = not entry.given
        guest: dict[Role, Model] = {"actor": entry.guest.model} if entry.guest else {}
        if not design.called:
            self._unchecked["imported sessions, which have no recorded requests"] += 1
            return
        if not session.records or not (played or story.finale):
            return
        lanes = _takes(session)
        position = entry.scene
        scene = evaluation.scene_json(position)
        if evaluation.scenes[position].language:
            self._departures["Chinese"] = "the book's thoughts reach them in square brackets"
            scene["dialogues"] = [dict(line) for line in evaluation.scene(position).dialogues]
        job = {
            "scene": scene,
            "scene_id": evaluation.scene(position).id,
            "families": {role: model.family for role, model in (design.models | guest).items()},
            "continue_from": design.continue_from,
            "wo_thought": design.wo_thought,
            "rounds": design.rounds,
            "judged": design.judged and story.finale is not None,
            "transcript": None if played else to_record(story.turns),
        }
        checked: set[int] = set()
        text = lru_cache(None)(evaluation.store.text)
        with in_session(number):
            for go in range(max(map(len, lanes.values()))):
                takes = {lane: every[min(go, len(every) - 1)] for lane, every in lanes.items()}
                replies = {lane: take.replies for lane, take in takes.items()}
                made = self._authors.run(job | {"replies": replies})
                for lane, take in takes.items():
                    asked = made["requests"].get(lane)
                    if asked is not None or lane == "conversation":
                        over = take.end in _ENDS or (lane == "conversation" and bool(story.finale))
                        checked |= self._check_requests(
                            partial(evaluation.codec, number), lane, take, asked or [], over, text
                        )
                _check_outcome(made, takes, story)
            self._check_products(evaluation, position, story, derived, made)
        limited = sum(take.end == "limit" for every in lanes.values() for take in every)
        self._unchecked["judge replies past gca's limits, which failed their session"] += limited
        probes = sum(
            isinstance(event, events.RequestSent) and event.lane == PROBE_LANE
            for _, _, event, _ in session.records
        )
        self._unchecked["probes of the judge, which are no part of the protocol"] += probes
        sent = len(derived[rows.CALLS]) - probes
        self._compared.update(sessions=1, requests=len(checked))
        after = (
            "requests for dimensions after one that failed or is unfinished, where their code stops"
        )
        self._unchecked[after] += sent - len(checked)

    def _check_requests(
        self,
        codec: Callable[[Role, str], Codec],
        lane: str,
        take: _Take,
        asked: list[Any],
        over: bool,
        text: Any,
    ) -> set[int]:
        checked = set()
        for sendings, theirs in zip(take.calls, asked, strict=False):
            for version, sent in sendings:
                try:
                    self._check_request(
                        codec(sent.role, sent.about), sent, text(sent.prompt), theirs
                    )
                except Mismatch as mismatch:
                    mismatch.event = version
                    raise
                checked.add(version)
        if len(asked) < len(take.calls):
            detail = f"the log has this request for the {lane}, and the authors' code makes no more"
            raise Mismatch("request", detail, event=take.calls[len(asked)][0][0])
        if over and len(asked) > len(take.calls):
            role = asked[-1]["model"].partition(".")[2]
            detail = f"the authors' code makes another request for the {lane}, to the {role}, after"
            last = take.calls[-1][-1][0] if take.calls else None
            raise Mismatch("request", f"{detail} this one, and the log has none", event=last)
        return checked

    def _check_request(
        self, codec: Codec, sent: events.RequestSent, prompt: bytes, theirs: Any
    ) -> None:
        ours, model = codec.wire.asked(wire_bytes(sent, prompt)), codec.model
        recorded = ours._asdict() | {"role": sent.role}
        due = {"role": theirs["model"].partition(".")[2]}
        for name, changed in (
            ("temperature", model.omit_temperature or model.temperature is not None),
            ("max_tokens", model.max_tokens),
        ):
            if changed:
                self._settings_unchecked.add(
                    f"the {sent.role}'s {name}, which was set off-protocol"
                )
            else:
                due[name] = theirs[name]
        if model.sampling:
            self._settings_unchecked.add(f"the {sent.role}'s sampling, which was set off-protocol")
        require_same("request", recorded, due, _SIDES)
        _check_messages("request.messages", ours.messages, theirs["messages"])

    def _check_products(
        self, evaluation: Evaluation, position: int, story: Story, derived: Rows, made: Any
    ) -> None:
        if story.finale and not evaluation.entry(story.number).given:
            _check_messages("transcript", to_record(story.turns), made["transcript"])
            self._compared["transcripts"] += 1
        for row in derived[rows.SCORES]:
            theirs = {"score": made["scores"].get(row.dimension)}
            theirs["upper_clipped"] = made["capped"].get(row.dimension)
            require_same(f"scores[{row.dimension}]", row, theirs, _SIDES)
            self._compared["scores"] += 1
        if story.status == "complete":
            start = evaluation.design.continue_from
            ours = {"book": evaluation.book(position)}
            ours["played"] = judge_input(story.lines[start:])
            require_same("overlap", ours, dict(zip(ours, made["overlap"], strict=True)), _SIDES)


def _check_messages(what: str, ours: list[Any], theirs: list[Any]) -> None:
    for index, (mine, other) in enumerate(zip(ours, theirs, strict=False)):
        require_same(f"{what}[{index}]", mine, other, _SIDES)
    require_same(what, {"length": len(ours)}, {"length": len(theirs)}, _SIDES)


def _check_outcome(made: Any, takes: dict[str, _Take], story: Story) -> None:
    """Their code must accept what the log accepted, and crash just where the log failed."""
    crashed = made["stopped"] not in (None, "replies")
    reached = [dimension for dimension in DIMENSIONS if dimension in made["requests"]]
    for dimension in reached:
        theirs = "accepted" if dimension in made["scores"] else "failed" if crashed else None
        if (ours := takes[dimension].end) in _ENDS and ours != theirs:
            detail = f"the log has it {ours}, the authors' code {theirs} ({made['stopped']})"
            raise Mismatch(f"critique[{dimension}]", detail)
    unexplained = not reached or reached[-1] in made["scores"]
    if (crashed and unexplained) or (story.finale and made["stopped"] == "replies" and not reached):
        raise Mismatch(
            "reference", f"the authors' code stopped ({made['stopped']}); the log goes on"
        )
