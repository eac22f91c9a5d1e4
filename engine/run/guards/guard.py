"""When to send a call no more, since every try would end alike."""

import logging
from collections import Counter

from gca.engine.log.events import ResponseReceived, TransportFailed
from gca.engine.log.limits import Limits
from gca.engine.run.guards import advice
from gca.engine.run.pacing import LONGEST_WAIT
from gca.engine.run.receiving import Landing
from gca.engine.run.routes import Route
from gca.engine.sessions.state import Lane
from gca.protocol.names import Role
from gca.protocol.steps import Request

_TRIES_TO_CONNECT = 3
_TRIES_TO_TELL = 5
_UNKNOWN_FINISHES = 3  # For one call. Each is paid for.
_log = logging.getLogger(__name__)


class Guard:
    """It hears how calls fare, and weighs each alone. A `Watchdog` also weighs them together."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.answers: Counter[Role] = Counter()
        self.troubled: set[Role] = set()
        """The roles that have had a call go unanswered."""
        self._slowed: set[Role] = set()
        self._failing: set[Role] = set()
        self._unknown_finishes: Counter[tuple[int, int, int]] = Counter()

    def landed(
        self, session: int, lane: Lane, request: Request, route: Route, landing: Landing
    ) -> str | None:
        """Hear of a sending's end, before any other request can leave. Says why it is hopeless."""
        event, role = landing.event, request.role
        if landing.reply:
            self.answers[role] += 1
            return None
        self.troubled.add(role)
        if (route.throttle.paced or route.shared_throttle.paced) and role not in self._slowed:
            self._slowed.add(role)
            _log.warning("The %s is throttled, so its calls are slowed: %s", role, event.detail)
        elif lane.tries + 1 == _TRIES_TO_TELL and role not in self._slowed | self._failing:
            self._failing.add(role)
            _log.warning("The %s's calls keep failing, and are tried again: %s", role, event.detail)
        if isinstance(event, ResponseReceived) and event.outcome in ("fatal", "prompt cut"):
            keyless = event.code == "bad_key" and not route.has_credentials
            hint = f". No key was sent: name one with --{role}-api-key-env." * keyless
            return f"{event.detail}{hint}"
        unreached = isinstance(event, TransportFailed) and not event.sent
        if unreached and not self.answers[role] and lane.tries + 1 >= _TRIES_TO_CONNECT:
            return f"it cannot be reached ({event.detail})."
        if landing.asked_wait > LONGEST_WAIT:
            return f"it asks for a wait of {landing.asked_wait:.0f} s ({event.detail})."
        if route.shared_throttle.shut:  # One model may only be losing its turns to the others.
            return f"it has throttled every call for {LONGEST_WAIT:.0f} s ({event.detail})."
        if landing.unknown_finish:
            call = session, lane.number, lane.calls
            self._unknown_finishes[call] += 1
            if self._unknown_finishes[call] >= _UNKNOWN_FINISHES:
                flags = advice.accepting([*self._limits.accept_finish, landing.unknown_finish])
                return (
                    f"{event.detail}, and came {_UNKNOWN_FINISHES} times for one call. If it "
                    f"means that a reply is whole, resume with {flags}"
                )
        return None

    def asking(self, session: int, role: Role) -> None:
        """Hear that a request leaves."""

    def gave_up(self, session: int, role: Role, landing: Landing) -> None:
        """Hear that a call has failed for good."""

    def judged(self, session: int, *, accepted: bool) -> None:
        """Hear that a dimension has its critique, or will have none."""
