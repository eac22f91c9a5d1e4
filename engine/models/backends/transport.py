"""An httpx transport over aiohttp's pool, as httpx's own collapses with hundreds of calls."""

import base64
import math
from collections.abc import Mapping

import aiohttp
import httpx
import yarl

from gca.engine.models.backends.network import way_to


class Transport(httpx.AsyncBaseTransport):
    """Posts to one URL, and stops reading a body once it is longer than `limit`.

    It adds `headers` and the proxy's login, decodes nothing, follows no redirect, and keeps no
    cookie. aiohttp's errors pass as they are, since they tell whether a request was sent.
    """

    def __init__(
        self, url: httpx.URL, headers: Mapping[str, str], deadline: float, limit: int
    ) -> None:
        way = way_to(str(url))
        proxy, login = way["proxy"], {}
        if proxy and proxy.raw_auth:
            pair = base64.b64encode(b":".join(proxy.raw_auth)).decode()
            login["Proxy-Authorization"] = f"Basic {pair}"
        # Inside a tunnel, a request's headers are for the endpoint's eyes.
        self._tunnel_login = login if url.scheme == "https" else None
        self._url = yarl.URL(str(url), encoded=True)
        self._limit = limit
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=way["verify"]),
            proxy=str(proxy.url) if proxy else None,
            headers=headers if self._tunnel_login else {**headers, **login},
            cookie_jar=aiohttp.DummyCookieJar(),
            # A server that drips bytes never trips a read timeout, so time the whole call.
            timeout=aiohttp.ClientTimeout(total=deadline, ceil_threshold=math.inf),
            auto_decompress=False,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        assert isinstance(request.stream, httpx.ByteStream)
        async with self._session.post(
            self._url,
            data=b"".join(request.stream),
            headers=[(name.decode(), value.decode()) for name, value in request.headers.raw],
            proxy_headers=self._tunnel_login,
            allow_redirects=False,
        ) as response:
            body = bytearray()
            while len(body) <= self._limit and not response.content.at_eof():
                body += await response.content.readany()
        stream = httpx.ByteStream(bytes(body))
        return httpx.Response(response.status, headers=response.raw_headers, stream=stream)

    async def aclose(self) -> None:
        await self._session.close()
