"""Which call a request is. A server is told in a header, which real providers ignore."""

from asyncio import AbstractEventLoop
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote
from zlib import crc32

HEADER = "X-GCA-Call"


class Identity(NamedTuple):
    scene: int
    """A checksum of the scene's id."""
    run: int
    lane: int
    call: int
    """How many calls the lane has had answered. Each attempt of C18 and C22 is a call."""
    resend: int
    """How often this call has been sent in vain."""
    role: str
    """A role, or `repair`."""
    about: str
    # The rest are for a function, and are not in the header.
    scene_id: str = ""
    session: str = ""
    round: int = 0
    home: AbstractEventLoop | None = None
    """The loop that an async function belongs on, if not the run's own."""

    def header(self) -> tuple[bytes, bytes]:
        value = f"{self[0]}/{self[1]}/{self[2]}/{self[3]}/{self[4]}/{self[5]}/{_quoted(self[6])}"
        return HEADER.encode(), value.encode()

    @classmethod
    def parse(cls, value: str) -> "Identity":
        *numbers, role, about = value.split("/")
        scene, run, lane, call, resend = map(int, numbers)
        return cls(scene, run, lane, call, resend, role, unquote(about))


def scene_checksum(scene_id: str) -> int:
    return crc32(scene_id.encode())


@lru_cache(maxsize=1024)
def _quoted(text: str) -> str:
    return quote(text, safe="")
