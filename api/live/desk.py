"""An evaluator's work, on its own event loop: take a session in, have it played, write its rows."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from gca.api.driving import record
from gca.api.live.outcomes import Scored, Witnessed, outcome
from gca.api.opening import opened
from gca.api.panelling import tell_of_end
from gca.engine.log.limits import Limits
from gca.engine.log.plan import Model
from gca.engine.models.endpoints import Endpoint
from gca.engine.planning.drafting import run_started
from gca.engine.planning.roles import choose_limits, choose_model
from gca.engine.planning.settings import Settings
from gca.engine.planning.submitting import Intake
from gca.engine.run.service import Order, Service
from gca.engine.sessions.evaluation import roles_to_play
from gca.engine.sessions.growing import Growing
from gca.engine.sources.transcript_files import parse_transcript
from gca.projections.tables import derive
from gca.protocol.errors import BadInput, SessionFailed
from gca.protocol.names import Role

Loop = asyncio.AbstractEventLoop
T = TypeVar("T")


class Desk:
    """Files and tables are one more thread's work, so that no call in flight waits for them."""

    _batch: asyncio.Task[dict[int, Scored | SessionFailed]]

    def __init__(self, settings: Settings, db: Path) -> None:
        self._settings = settings
        self.db = db
        self._thread = ThreadPoolExecutor(1, "gca-tables")
        self._ended: list[Witnessed] = []
        self._scenes_written = 0
        self._concluding = asyncio.Lock()
        self._casting = asyncio.Lock()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        stack = ExitStack()
        try:
            await self._aside(self._open, stack)
            evaluation = self.evaluation
            self._service = Service(evaluation, partial(Witnessed, evaluation), self._conclude)
            async with self._service.serving(self._endpoints):
                yield
        finally:
            await self._aside(stack.close)
            self._thread.shutdown()

    def _open(self, stack: ExitStack) -> None:
        self._intake = intake = Intake(self._settings)
        draft = intake.draft(live=True, named=False)
        self._endpoints = draft.endpoints
        self._limits = choose_limits(intake.settings, draft.design, draft.endpoints)
        self._space = space = stack.enter_context(opened(self.db, create=True))
        tell_of_end(intake.settings, draft)
        intake.warn_of_official()
        import_module("gca.protocol.metrics.overlap")  # Now, so that no call waits for nltk.
        stack.enter_context(space.store.driving(draft.id))
        recorded = record(space, draft, self._limits, intake.settings.tags)
        self.evaluation = Growing(space.store, recorded.id)
        self.evaluation.prompts = intake.prompts

    async def _aside(self, job: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job, *arguments)

    async def identify(self) -> str:
        return self.evaluation.id

    async def score(self, scene: str, lines: object, home: Loop | None) -> Scored:
        transcript = parse_transcript({"scene": scene, "lines": lines}, "The transcript")
        return await self._serve(Order(self._intake.to_judge(transcript), home))

    async def play(
        self, scene: str, actor: object, character: str | None, home: Loop | None
    ) -> Scored:
        intake = self._intake
        order = Order(intake.scene(scene), home)
        whole_cast = actor is not None and character is None
        if actor is None and character is not None:
            raise BadInput("character needs an actor, a function that plays it.")
        if not (whole_cast or intake.names_an_actor()):
            whom = "the rest of the cast" if character else "the cast, or give play a function"
            raise BadInput(f"Give the Evaluator an actor to play {whom}.")
        await self._take_on(roles_to_play(whole_cast))
        if actor is not None:
            rest = self.evaluation.design.models["actor"]
            guest, endpoint, access = await self._aside(
                intake.guest, actor, order.submission, character, rest
            )
            order = Order(order.submission._replace(guest=guest), home, (endpoint, access))
        return await self._serve(order)

    async def _take_on(self, roles: list[Role]) -> None:
        """Only now, so that an evaluator which only scores needs no model but its judge."""
        async with self._casting:
            if lacking := [role for role in roles if role not in self.evaluation.codecs]:
                models, endpoints, limits = await self._aside(self._choose, lacking)
                self._service.take_on(models, endpoints, run_started(limits))
                self._endpoints, self._limits = self._endpoints | endpoints, limits

    def _choose(self, roles: list[Role]) -> tuple[dict[Role, Model], dict[Role, Endpoint], Limits]:
        settings = self._intake.settings
        chosen = {role: choose_model(role, settings, live=True) for role in roles}
        models = {role: model for role, (model, _) in chosen.items()}
        endpoints = {role: endpoint for role, (_, endpoint) in chosen.items()}
        design = self._intake.design(self.evaluation.design.models | models)
        return models, endpoints, choose_limits(settings, design, self._endpoints | endpoints)

    async def _serve(self, order: Order) -> Scored:
        self._intake.require_prompts(self.evaluation.design, order.submission)
        if isinstance(result := await self._service.serve(order), SessionFailed):
            raise result
        return result

    async def _conclude(self, story: Witnessed) -> Scored | SessionFailed:
        """Sessions that end together are derived together, and then written in one go."""
        if not self._ended:
            self._batch = asyncio.create_task(self._conclude_together())
        self._ended.append(story)
        return (await self._batch)[story.number]

    async def _conclude_together(self) -> dict[int, Scored | SessionFailed]:
        async with self._concluding:
            stories, self._ended = self._ended, []
            return await self._aside(self._write, stories)

    def _write(self, stories: list[Witnessed]) -> dict[int, Scored | SessionFailed]:
        evaluation, projector = self.evaluation, self._space.projector
        derived = {story: derive.session_rows(evaluation, story) for story in stories}
        scenes = 1 + max(evaluation.entry(story.number).scene for story in stories)
        if self._scenes_written < scenes:
            projector.put_scenes(evaluation, scenes)
            self._scenes_written = scenes
        projector.write([*derived.values()])
        return {story.number: outcome(evaluation, story, rows) for story, rows in derived.items()}
