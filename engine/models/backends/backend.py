"""The back end seam: send a request's bytes, and await the response's. All else is the caller's."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from gca.engine.models.identity import Identity


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """Their names are in lower case."""
    body: bytes


class NoResponse(Exception):
    """Its message is stored, and so holds no secret."""

    def __init__(self, detail: str, *, sent: bool = True, final: bool = False) -> None:
        """It is `final` if the request must not be sent again."""
        super().__init__(detail)
        self.sent = sent
        self.final = final


class Backend(Protocol):
    async def send(self, content: bytes, call: Identity) -> Response:
        """Raises `NoResponse` if no whole one comes."""
