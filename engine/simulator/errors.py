"""The ways in which a real endpoint fails, for the simulated one to imitate."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
_DRIPS = 10
_DRIP_SECONDS = 0.1


def _error(status: int, code: int, message: str, retry_after: str | None = None) -> Handler:
    async def respond(_: web.BaseRequest) -> web.StreamResponse:
        headers = {"Retry-After": retry_after} if retry_after else None
        error = {"error": {"code": code, "message": f"Simulated: {message}"}}
        return web.json_response(error, status=status, headers=headers)

    return respond


async def html_page(_: web.BaseRequest) -> web.StreamResponse:
    return web.Response(status=502, text="<h1>Bad gateway</h1>", content_type="text/html")


async def hang_up(request: web.BaseRequest) -> web.StreamResponse:
    if request.transport:
        request.transport.close()
    return web.Response()


async def cut_body(request: web.BaseRequest) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Length": "1000"})
    await response.prepare(request)
    await response.write(b'{"choices":[{"message":{"content":"Half a')
    await hang_up(request)
    return response


async def drip(request: web.BaseRequest) -> web.StreamResponse:
    """Padding and nothing else."""
    response = web.StreamResponse()
    with suppress(ConnectionError):
        await response.prepare(request)
        for _ in range(_DRIPS):
            await response.write(b"\n")
            await asyncio.sleep(_DRIP_SECONDS)
    return response


ERRORS: tuple[Handler, ...] = (
    _error(429, 429, "too many requests", retry_after="0.02"),
    _error(500, 500, "internal error"),
    _error(503, 503, "overloaded"),
    _error(200, 502, "the upstream provider failed"),
    html_page,
    hang_up,
    cut_body,
    drip,
)
