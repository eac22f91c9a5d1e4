"""Random choices that depend on the scene and the purpose alone (C11)."""

import hashlib
from collections.abc import Sequence
from typing import TypeVar

from gca.protocol.constants import PROTOCOL

T = TypeVar("T")


def draw(scene_id: str, purpose: str, options: Sequence[T]) -> T:
    digest = hashlib.sha256(f"{PROTOCOL}\n{scene_id}\n{purpose}".encode()).digest()
    return options[int.from_bytes(digest[:8], "big") % len(options)]
