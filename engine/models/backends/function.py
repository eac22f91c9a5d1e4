"""The back end that calls a Python function. It repeats no call, as one may have had effects."""

import asyncio
import inspect
import json
import logging
import math
import re
import traceback
from collections.abc import Awaitable, Mapping
from typing import Any

import anyio
import orjson
from pydantic import ValidationError

from gca.engine.models.backends.backend import NoResponse, Response
from gca.engine.models.credentials import without_issued_keys
from gca.engine.models.functions import Answer, Call, Function, name_of_function
from gca.engine.models.identity import Identity
from gca.engine.models.secrets import REDACTED, Mask
from gca.protocol.errors import explain

_FOLDERS = re.compile(r'(?<=File ").*[/\\](?=.*", line)')
_MOST_CHARS = 20_000
_log = logging.getLogger(__name__)


class FunctionBackend:
    def __init__(
        self, function: Function, deadline: float, mask: Mask, shown: set[object], *, capped: bool
    ) -> None:
        """`shown` holds the places whose exceptions have been logged.

        A thread cannot be stopped. So where calls at once are `capped`, one that is late is
        waited for: to leave it would let the next run beside it.
        """
        self._function = function
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self._deadline = deadline
        self._mask = mask
        self._shown = shown
        self._capped = capped

    async def send(self, content: bytes, call: Identity) -> Response:
        asked, role = orjson.loads(content), "judge" if call.role == "repair" else call.role
        settings = (
            asked.get("temperature"),
            asked.get("max_tokens") or asked["max_completion_tokens"],
        )
        place: Any = role, call.scene_id, call.about, call.round, call.session
        try:
            with anyio.move_on_after(self._deadline):
                given = await self._call(Call(asked["messages"], *settings, *place), call.home)
                return Response(200, {}, json.dumps(_as_fields(given)).encode())
        except BaseException as error:  # Any that got past would end the other calls in flight.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return Response(500, {}, json.dumps(self._account_of(error)).encode())
        raise NoResponse(f"the function did not return in {self._deadline:g} s", final=True)

    async def _call(self, call: Call, home: asyncio.AbstractEventLoop | None) -> object:
        if self._is_async:
            given = self._function(call)
        else:
            given = await anyio.to_thread.run_sync(
                lambda: self._function(call),  # A traceback is shown from this frame on.
                abandon_on_cancel=not self._capped,
                limiter=anyio.CapacityLimiter(math.inf),
            )
        if not inspect.isawaitable(given):
            return given
        if home is None:
            return await given
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_awaited(given), home))

    def _account_of(self, error: BaseException) -> dict[str, str]:
        """What is stored has no secret, and no name of a folder."""
        told = traceback.TracebackException.from_exception(error)
        own = [at for at, frame in enumerate(told.stack) if frame.filename == __file__]
        del told.stack[: max(own, default=-1) + 1]
        whole = self._masked("".join(told.format()).strip())[-_MOST_CHARS:]
        if (
            place := (type(error), *((f.filename, f.lineno) for f in told.stack))
        ) not in self._shown:
            self._shown.add(place)
            _log.warning("%s failed:\n%s", name_of_function(self._function), whole)
        raised = " ".join(self._masked("".join(told.format_exception_only())).split())[:_MOST_CHARS]
        return {"raised": raised, "traceback": _FOLDERS.sub("", whole)}

    def _masked(self, text: str) -> str:
        text = self._mask.apply(text.encode(errors="replace")).decode()
        return without_issued_keys(text, REDACTED)


async def _awaited(given: Awaitable[object]) -> object:
    return await given


def _as_fields(given: object) -> dict[str, Any]:
    if isinstance(given, str):
        return {"text": given}
    if not isinstance(given, Answer | Mapping):
        raise TypeError(f"it returned {type(given).__name__}, and not a str or an Answer")
    try:
        return Answer.model_validate(given).model_dump(exclude_defaults=True)
    except ValidationError as error:
        raise TypeError(f"it returned no Answer: {explain(error)}") from None
