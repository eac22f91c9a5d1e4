"""Plays an evaluation's planned sessions: one alone until the models answer, then all that fit."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from gca.engine.log.journal import Observer
from gca.engine.log.limits import Limits
from gca.engine.models.endpoints import Endpoint
from gca.engine.run.admission import Admission, Steering, roles_to_prove
from gca.engine.run.driver import Driver
from gca.engine.run.guards.watchdog import TOO_LONG_SCENES, Watchdog
from gca.engine.run.halt import Halt
from gca.engine.run.live import LiveSession, Work
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sessions.seals import check_seals, seals_of
from gca.protocol.names import Role

Obs = TypeVar("Obs", bound=Observer)
_SECONDS_TO_REFUSE = 2
_EARLY_SESSIONS = 16


class Runner(Driver, Generic[Obs]):
    def __init__(
        self,
        evaluation: Evaluation,
        endpoints: Mapping[Role, Endpoint],
        work: Work,
        observe: Callable[[int], Obs],
        release: Callable[[Obs], None],
        steering: Steering[Obs] | None = None,
    ) -> None:
        """`observe` makes a session's observer. `release` gets it once all it saw is committed."""
        halt = Halt()
        self._watchdog = Watchdog(evaluation, evaluation.limits or Limits(), work, halt)
        super().__init__(evaluation, work, halt, self._watchdog)
        self._endpoints = endpoints
        self._observe = observe
        self._release = release
        self._seals = seals_of(evaluation)
        self._steering = steering
        self._unproven = roles_to_prove(evaluation.design)
        self._tried_scenes: set[int] = set()
        self._open = 0

    async def run(self) -> None:
        async with self._running(self._endpoints) as group:
            asyncio.get_running_loop().call_later(_SECONDS_TO_REFUSE, self._excuse_the_slow)
            await self._begin_sessions(group)

    async def _begin_sessions(self, group: asyncio.TaskGroup) -> None:
        admission = Admission(self._evaluation.design, self._limits, self._caller)
        queue = deque(self._work.sessions)
        while queue and not self.halt.reason:
            trial = self._next_trial(queue)
            number = trial or queue[0]
            room = admission.has_room(self._open) and self._open < self._most_open
            if room and (not self._steering or self._steering.admits(number)):
                queue.remove(number)
                self._open += 1
                if trial:
                    self._tried_scenes.add(self._evaluation.entry(trial).scene)
                probe = bool(trial and queue) and self._unproven >= {"actor", "judge"}
                group.create_task(self._play_and_leave(number, probe=probe))
                # Its first call takes its place, or shows that none is free.
                await asyncio.sleep(0)
            elif self._open:
                self._changed.clear()
                await self._changed.wait()
            else:
                return

    @property
    def _on_trial(self) -> bool:
        """Until the models show that they answer, sessions go alone, each of another scene."""
        return not self._unproven <= self._watchdog.spoken

    @property
    def _most_open(self) -> float:
        """While the NSP gives its first answer, a few first lines show what the actor can take."""
        if not self._on_trial:
            return math.inf
        heard = self._watchdog
        early = self._unproven - heard.spoken == {"nsp"}
        return _EARLY_SESSIONS if early and not (heard.troubled or heard.answers["nsp"]) else 1

    def _excuse_the_slow(self) -> None:
        """A judge that has not refused its probe by now is only slow, and holds up no scene.

        Nor does a function. If either fails after all, what was played meanwhile is kept.
        """
        actor, heard = self._endpoints.get("actor"), self._watchdog
        if actor and "judge" not in heard.troubled:
            self._unproven.discard("judge")
        if actor and actor.function and not (heard.troubled or heard.answers["actor"]):
            self._unproven.clear()
        self._changed.set()

    def _next_trial(self, queue: deque[int]) -> int | None:
        if self._open or not self._on_trial:
            return None
        scene_of = self._evaluation.entry
        untried = (number for number in queue if scene_of(number).scene not in self._tried_scenes)
        trial = next(untried, None) if len(self._tried_scenes) < TOO_LONG_SCENES else None
        if trial is None:  # The watchdog has seen no cause to stop.
            self._unproven = set()
        return trial

    async def _play_and_leave(self, number: int, *, probe: bool) -> None:
        with self._halting_on_error():
            past = self._evaluation.session_records(number) if number in self._work.begun else []
            check_seals(self._seals.get(number, ()), past)
            observer = self._observe(number)
            live = LiveSession(self._evaluation, number, past, self.journal, observer)
            await self._play(live, probe=probe)
            for event in self._steering.ended(observer) if self._steering else ():
                self._append(event)
            await self.journal.commit()
            self._release(observer)
        self._open -= 1
        self._changed.set()
