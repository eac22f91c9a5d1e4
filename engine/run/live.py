"""The state of a run: its work, its progress, and each session while it is being driven."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gca.engine.log.journal import Journal, Observer
from gca.engine.log.streams import Record, StreamWriter, session_stream
from gca.engine.models.identity import Identity, scene_checksum
from gca.engine.run.guards.prompt_cuts import Growth
from gca.engine.run.routes import Route
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sessions.state import Lane
from gca.engine.sessions.verification import verify_session
from gca.protocol.names import Role
from gca.protocol.steps import Fact, Request


@dataclass(frozen=True)
class Work:
    """What is left to do, and what was done before."""

    sessions: Sequence[int]
    begun: Collection[int] = ()
    rerun: bool = False
    """Whether what failed in earlier runs is tried again."""
    spent: float = 0
    judge_works: bool = False
    token_counts: Sequence[tuple[str, int]] = ()
    """The prompt sizes that servers have reported, each with its model."""
    opening_reasoning: Collection[Role] = ()
    """The roles whose chat template has been seen to open their reasoning."""
    served: Mapping[Role, str] = field(default_factory=dict)
    """The model that a role's responses have named so far, here or in a baseline."""


@dataclass
class Progress:
    """Counts for this run of an evaluation, not for earlier ones."""

    sessions: int
    ended: int = 0
    failed: int = 0
    calls: int = 0
    in_flight: int = 0
    retries: int = 0
    cost: float | None = None
    """The sum of the costs that are known, if any is."""
    stopping: str | None = None
    """Why the run is letting its last calls land, if it is."""

    def count_call(self, cost: float | None) -> None:
        self.calls += 1
        if cost is not None:
            self.cost = (self.cost or 0) + cost


class LiveSession:
    def __init__(
        self,
        evaluation: Evaluation,
        number: int,
        past: list[Record],
        journal: Journal,
        observer: Observer,
    ) -> None:
        self.journal = journal
        self.state = verify_session(evaluation, number, past, evaluation.store.text)
        self.writer = StreamWriter(
            session_stream(evaluation.id, number), past[-1] if past else None
        )
        self._observer = observer
        self.growth = Growth(record.event for record in past)
        for record in past:
            observer.add(record)
        self._scene_id = evaluation.scenes[self.state.entry.scene].id
        self._scene = scene_checksum(self._scene_id)
        self.reopened = self.state.ended is not None
        self.guest: Route | None = None
        self.home: asyncio.AbstractEventLoop | None = None
        """The loop of whoever asked for the session, on which their async functions belong."""
        self.withdrawn = False
        """Whether they no longer wait for it. Its calls in flight land, and no others start."""

    def identity(self, lane: Lane, request: Request) -> Identity:
        place = self._scene, self.state.entry.run, lane.number, lane.calls, lane.failed_sends
        role = "repair" if request.repair else request.role
        context = self._scene_id, self.writer.stream, len(self.state.lines), self.home
        return Identity(*place, role, request.about, *context)

    def append(self, event: Fact) -> None:
        self.journal.append(self.writer, event, self._observer)

    def record(self, event: Fact, lane: Lane | None = None) -> None:
        self.append(event)
        self.state.apply(event, lane)
