"""Signs that a run is wasting money, each of which stops it with advice.

What one scene can cause by itself, such as a filter's block, is no sign until another shows it too.
"""

from collections import Counter, defaultdict
from collections.abc import Collection

from gca.engine.log.events import ResponseReceived
from gca.engine.log.limits import Limits
from gca.engine.models.secrets import served_name
from gca.engine.run.guards import advice
from gca.engine.run.guards.guard import Guard
from gca.engine.run.halt import Halt
from gca.engine.run.live import Work
from gca.engine.run.receiving import Landing
from gca.engine.run.routes import Route
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sessions.state import Lane
from gca.protocol.names import Role
from gca.protocol.steps import Reply, Request

_SILENT_CALLS = 3
_STARVED_ANSWERS = 3
_STARVED_SHARE = 0.2
_GIVEN_UP_IN_A_ROW = 3
_FAILED_JUDGINGS = 12  # Three whole sessions.
TOO_LONG_SCENES = 5
_TOO_LONG_SHARE = 0.75


class Watchdog(Guard):
    def __init__(self, evaluation: Evaluation, limits: Limits, work: Work, halt: Halt) -> None:
        super().__init__(limits)
        self._evaluation = evaluation
        self._halt = halt
        self._scenes = self._scenes_among(work.sessions)
        self._judge_works = work.judge_works
        self._judge_advice = "--judge-json-schema"
        self._served = work.served
        self.spoken: set[Role] = set()
        self._blocked: set[Role] = set()
        self._starved: Counter[Role] = Counter()
        self._in_flight: Counter[Role] = Counter()
        self._since_answer: defaultdict[Role, set[tuple[int, int]]] = defaultdict(set)
        """The sessions and lanes that have been set back since the role last answered."""
        # The rest hold the numbers of the sessions in which each thing happened.
        self._asked: defaultdict[Role, set[int]] = defaultdict(set)
        self._overflowed: defaultdict[Role, set[int]] = defaultdict(set)
        self._silent: defaultdict[Role, list[int]] = defaultdict(list)
        self._given_up: defaultdict[Role, list[int]] = defaultdict(list)
        self._failed_judgings: list[int] = []

    def stop(self, role: Role, problem: str) -> None:
        model = self._limits.access[role].whereabouts(self._evaluation.design.models[role])
        at = f" at {model.url}" if model.url else ""
        self._halt.stop(f"The {role} ({model.model}{at}): {problem}")

    def _warn(self, role: Role, problem: str) -> None:
        if not self._limits.keep_going:
            self.stop(role, f"{problem} {advice.ANYWAY}")

    def _scenes_among(self, sessions: Collection[int]) -> int:
        return len({self._evaluation.entry(number).scene for number in sessions})

    def _widespread(self, sessions: Collection[int], times: int, scenes: int = 2) -> bool:
        """Whether it happened so often, and in so many scenes or else in all of this run's."""
        return len(sessions) >= times and self._scenes_among(sessions) >= min(scenes, self._scenes)

    def asking(self, session: int, role: Role) -> None:
        self._asked[role].add(session)
        self._in_flight[role] += 1

    def landed(
        self, session: int, lane: Lane, request: Request, route: Route, landing: Landing
    ) -> str | None:
        event, role = landing.event, request.role
        self._in_flight[role] -= 1
        self._since_answer[role].add((session, lane.number))
        if hopeless := super().landed(session, lane, request, route, landing):
            self.stop(role, hopeless)
        elif landing.reply:
            if isinstance(event, ResponseReceived) and self.answers[role] == 1:
                self._require_same_model(role, served_name(event.served.model))
            self._answered(session, request, landing.reply)
        return hopeless

    def _require_same_model(self, role: Role, served: str | None) -> None:
        """At once, since enough such replies would spoil what has been paid for."""
        if served and served != (before := self._served.get(role, served)):
            self._warn(role, f"it is now served as {served}, and not as {before}.")

    def _answered(self, session: int, request: Request, reply: Reply) -> None:
        role = request.role
        self._given_up.pop(role, None)
        self._since_answer.pop(role)
        if reply.truncated and role == "judge":
            self._judge_advice = self._higher_limit(request)
        if reply.starved:
            self._starved[role] += 1
            if self._starved[role] >= max(_STARVED_ANSWERS, _STARVED_SHARE * self.answers[role]):
                self._warn(
                    role,
                    f"reasoning used up the token limit in {self._starved[role]} of "
                    f"{self.answers[role]} replies. Start a new evaluation with reasoning turned "
                    f"off, by {advice.reasoning_off(role)} or the provider's own switch, or "
                    f"off-protocol with {self._higher_limit(request)}.",
                )
        elif reply.text:
            self.spoken.add(role)
        elif role not in self.spoken and role != "judge":
            self._said_nothing(session, request, reply)

    def _higher_limit(self, request: Request) -> str:
        own = self._evaluation.design.models[request.role].max_tokens
        return advice.higher_limit(request.role, own or request.max_tokens)

    def _said_nothing(self, session: int, request: Request, reply: Reply) -> None:
        role = request.role
        if reply.blocked:
            self._blocked.add(role)
        if request.attempt == len(self._evaluation.rules.temperatures):
            self._silent[role].append(session)
            scenes = 2 if role in self._blocked else 1
            if self._widespread(self._silent[role], _SILENT_CALLS, scenes):
                self._warn(role, f"all {self.answers[role]} replies so far were empty or blocked.")

    def gave_up(self, session: int, role: Role, landing: Landing) -> None:
        event, reason = landing.event, landing.event.detail
        rejected = isinstance(event, ResponseReceived) and event.outcome == "rejected"
        if landing.final and not rejected:
            self._did_not_fit(session, role, landing)
            return
        if (session, event.lane) not in self._since_answer[role]:  # Its commit came in between.
            return
        given_up = self._given_up[role]
        given_up.append(session)
        raised = isinstance(event, ResponseReceived) and event.code == "raised"
        untried = rejected and not self.answers[role]
        if untried and (cure := advice.for_refusal(role, landing)):
            self.stop(role, f"its first request was refused: {reason} - {cure}")
        elif untried and self._widespread(given_up, 1):
            self.stop(
                role, f"every request so far {'failed' if raised else 'was refused'}. {reason}"
            )
        # Refusals land sooner than answers, so they must outnumber those that may yet come.
        elif self._widespread(given_up, max(_GIVEN_UP_IN_A_ROW, self._in_flight[role])):
            self.stop(role, f"{len(given_up)} calls in a row failed for good. {reason}")

    def _did_not_fit(self, session: int, role: Role, landing: Landing) -> None:
        event, failed = landing.event, self._overflowed[role]
        failed.add(session)
        # Of the sessions that have asked, not of those that have ended: an overflow ends one first.
        asked = len(self._asked[role])
        most = len(failed) >= _TOO_LONG_SHARE * asked
        if most and self._widespread(failed, TOO_LONG_SCENES, TOO_LONG_SCENES):
            problem = f"{len(failed)} of {asked} sessions failed, as {event.detail}."
            if isinstance(event, ResponseReceived) and event.code == "long_prompt":
                problem += f" {advice.for_overflow(role)}"
            self._warn(role, problem)

    def judged(self, session: int, *, accepted: bool) -> None:
        self._judge_works |= accepted
        if self._judge_works:
            return
        self._failed_judgings.append(session)
        if self._widespread(self._failed_judgings, _FAILED_JUDGINGS):
            self._warn(
                "judge",
                "it has not given one usable critique. The transcripts are kept: `gca rejudge` "
                f"can give them to another --judge, or to this one with {self._judge_advice}.",
            )
