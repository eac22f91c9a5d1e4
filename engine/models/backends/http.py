"""The HTTP back end: one POST, under a total deadline and a size limit."""

import re
import zlib
from collections.abc import Mapping

import aiohttp
import httpx

from gca.engine.models.backends.backend import NoResponse, Response
from gca.engine.models.backends.transport import Transport
from gca.engine.models.identity import Identity
from gca.engine.models.secrets import Mask

MAX_RESPONSE_BYTES = 4 * 1024 * 1024
_HEADERS = {
    "content-type": "application/json",
    "accept": "application/json",
    "accept-encoding": "identity",
    "user-agent": "gca",
}
_COMPRESSION = re.compile(r"gzip|deflate|br|zstd")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class HttpBackend:
    """Talks to one URL.

    It uses httpx's transport interface directly. There are then no redirects, cookies or .netrc
    logins to carry a key elsewhere.
    """

    def __init__(self, url: str, headers: Mapping[str, str], deadline: float, mask: Mask) -> None:
        self._url = httpx.URL(url)
        self._deadline = deadline
        self._mask = mask
        self._transport = Transport(
            self._url, {**_HEADERS, **headers}, deadline, MAX_RESPONSE_BYTES
        )

    async def send(self, content: bytes, call: Identity) -> Response:
        # Given a stream, httpx takes the headers as they are. Working them out again is slow.
        headers, stream = [call.header()], httpx.ByteStream(content)
        request = httpx.Request("POST", self._url, headers=headers, stream=stream)
        try:
            return _received(await self._transport.handle_async_request(request))
        except TimeoutError as error:
            raise NoResponse(f"no whole response in {self._deadline:g} s") from error
        except (aiohttp.ClientError, OSError, UnicodeError, zlib.error) as error:
            # Mask before cutting, so that no part of a secret is left.
            said = self._mask.apply(f"{type(error).__name__}: {error}".encode(errors="replace"))
            sent = not isinstance(error, aiohttp.ClientConnectorError)
            words = re.sub(r" ssl:(<.*?>|\w+)", "", said.decode()).split()  # aiohttp's own noise.
            raise NoResponse(" ".join(words)[:300], sent=sent) from error

    async def aclose(self) -> None:
        await self._transport.aclose()


def _received(response: httpx.Response) -> Response:
    assert isinstance(response.stream, httpx.ByteStream)
    body = b"".join(response.stream)
    headers = {k.decode("latin-1").lower(): v.decode("latin-1") for k, v in response.headers.raw}
    if "content-encoding" in headers and len(body) <= MAX_RESPONSE_BYTES:
        body = _unpacked(body, response.headers["content-encoding"])
    if len(body) > MAX_RESPONSE_BYTES:
        limit = MAX_RESPONSE_BYTES >> 20
        raise NoResponse(f"the response is over the limit of {limit} MiB", final=True)
    return Response(response.status_code, headers, body)


def _unpacked(body: bytes, encodings: str) -> bytes:
    """Some gateways compress unasked. httpx's decoders would take any amount of memory."""
    layers = _COMPRESSION.findall(encodings.lower())
    if layers not in ([], ["gzip"], ["deflate"]):
        raise NoResponse(
            f"the response is compressed with {', '.join(layers[:3])}, "
            "and gca reads only plain, gzip or deflate bodies"
        )
    unpack = zlib.decompressobj(_GZIP_OR_ZLIB).decompress
    return unpack(body, MAX_RESPONSE_BYTES + 1) if layers else body
