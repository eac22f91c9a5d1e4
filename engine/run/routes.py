"""Everything needed to call each role, for the length of a run."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from gca.engine.log.events import LimitField
from gca.engine.log.limits import Access, Limits, Price, Rates
from gca.engine.models.backends.backend import Backend
from gca.engine.models.backends.http import HttpBackend
from gca.engine.models.endpoints import Endpoint
from gca.engine.models.pricing.money import dearest
from gca.engine.models.providers import provider_named
from gca.engine.models.secrets import Mask
from gca.engine.run.halt import Halt
from gca.engine.run.pacing import MOST_IN_FLIGHT, Caps, Throttle, Window, with_headroom
from gca.engine.sessions.codec import Codec
from gca.engine.sessions.evaluation import Evaluation
from gca.protocol.names import DIMENSIONS, Role

# Sessions that a role serves at once, before anything is known of how it fares.
_AT_A_SERVER = 1  # It may have one slot and a queue.
_AT_A_FUNCTION = 4
_AT_A_PROVIDER = 64  # It refuses what it cannot take, and queues nothing.


@dataclass
class Route:
    codec: Codec
    backend: Backend
    caps: Caps
    throttle: Throttle
    """Its model's. A provider may limit each model apart, or all together."""
    shared_throttle: Throttle
    window: Window
    mask: Mask
    price: Price | None
    dearest: Rates | None
    limit_field: LimitField
    """It changes if the server asks for the other name."""
    has_credentials: bool
    may_cut_prompts: bool
    opens_reasoning: bool = False
    """Whether the model's chat template has been seen to open its reasoning for it."""


class Routes:
    """What it opens stays open until the `stack` closes."""

    def __init__(self, evaluation: Evaluation, halt: Halt, stack: AsyncExitStack) -> None:
        self.of: dict[Role, Route] = {}
        self._evaluation = evaluation
        self._halt = halt
        self._stack = stack
        self._secrets: list[str] = []
        self._caps: defaultdict[str, Caps] = defaultdict(lambda: Caps(halt))
        self._throttles: dict[tuple[str, str | None], Throttle] = {}
        self._pools: dict[object, Backend] = {}
        self._guest_windows: dict[str, Window] = {}
        self._shown: set[object] = set()

    @property
    def pools(self) -> int:
        return len(self._pools)

    def open(self, endpoints: Mapping[Role, Endpoint], limits: Limits) -> None:
        served = {role: endpoint for role, endpoint in endpoints.items() if not endpoint.function}
        if served and (simulation := self._evaluation.design.simulation):
            from gca.engine.simulator.server import serve, simulated_model

            url = self._stack.enter_context(serve(simulated_model(simulation)))
            endpoints = {**endpoints, **{role: replace(served[role], base=url) for role in served}}
        self._secrets += (secret for endpoint in endpoints.values() for secret in endpoint.secrets)
        for role, endpoint in endpoints.items():
            codec = self._evaluation.codecs[role]
            self.of[role] = self._route(role, codec, endpoint, limits.access[role], limits)

    def guest(self, codec: Codec, endpoint: Endpoint, access: Access, limits: Limits) -> Route:
        """Functions of one name are paced together, though each session may bring a new one."""
        self._secrets += sorted({*endpoint.secrets} - {*self._secrets})
        route = self._route("actor", codec, endpoint, access, limits)
        route.window = self._guest_windows.setdefault(endpoint.place, route.window)
        return route

    def _route(
        self, role: Role, codec: Codec, endpoint: Endpoint, access: Access, limits: Limits
    ) -> Route:
        provider, mask = provider_named(codec.model.provider), Mask(self._secrets)
        first = _AT_A_SERVER if provider.self_hosted else _AT_A_PROVIDER
        first = _AT_A_FUNCTION if endpoint.function else first
        (caps := self._caps[endpoint.place]).tighten(access.concurrency, access.rpm)
        return Route(
            codec,
            self._backend(codec, endpoint, access, mask, limits),
            caps,
            self._throttle(endpoint.place, codec.model.model, limits),
            self._throttle(endpoint.place, None, limits),
            Window(first * (len(DIMENSIONS) if role == "judge" else 1), limits.timeout),
            mask,
            access.price,
            dearest(access.price) if access.price else None,
            provider.limit_field_for(codec.model.model),
            has_credentials=bool(endpoint.secrets),
            may_cut_prompts=provider.self_hosted,
        )

    def _backend(
        self, codec: Codec, endpoint: Endpoint, access: Access, mask: Mask, limits: Limits
    ) -> Backend:
        if endpoint.function:
            from gca.engine.models.backends.function import FunctionBackend

            capped = bool(access.concurrency or limits.concurrency)
            return FunctionBackend(
                endpoint.function, limits.timeout, mask, self._shown, capped=capped
            )
        url = endpoint.at(codec.wire.path)
        if (key := (url, *endpoint.headers.items())) not in self._pools:
            self._pools[key] = pool = HttpBackend(url, endpoint.headers, limits.timeout, mask)
            self._stack.push_async_callback(pool.aclose)
        return self._pools[key]

    def _throttle(self, place: str, model: str | None, limits: Limits) -> Throttle:
        most = with_headroom(limits.concurrency or MOST_IN_FLIGHT)
        return self._throttles.setdefault((place, model), Throttle(most, self._halt))
