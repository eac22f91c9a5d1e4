"""Telling a secret from an ordinary value: by its name, by its shape, or by knowing it already."""

import os
import re
from collections.abc import Iterable

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_ALWAYS_SECRET = re.compile(
    r"(api_?(key|token)|(access|private|secret)_?key|(auth|access|refresh|session|bearer)_?token"
    r"|secret|passw(or)?d|passphrase|credential|authorization)s?(_|\d|$)"
    r"|(^|_)(auth|bearer|cookie|jwt)$|^token$"
)
_OFTEN_SECRET = re.compile(r"(key|token|(^|_)(pass|pat|sig|signature))s?[_\d]*$")
_NEVER_SECRET = re.compile(
    r"(cache|routing|partition|idempotency)_key$|(^|_)(model|deployment)(_id|_name|_key)?$"
)
_ISSUED = re.compile(
    r"(?<![\w-])(sk-[\w-]{16}|(hf_|gsk_|xai-|gh[pousr]_|pplx-)[A-Za-z0-9]{20}|AIza[\w-]{30}"
    r"|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.eyJ|Bearer [\w.~+/-]{16})|PRIVATE KEY-----"
)
_RUN = re.compile(r"[A-Za-z0-9_+/-]{16,}")
_LONG_CODE = re.compile(
    r"(?<![a-z0-9])((?=[a-z]*\d)[a-z0-9]{20}|[0-9a-f]{16}|[0-9a-f]{8}(-[0-9a-f]{4}){4})", re.I
)
_JOLT = re.compile(r"(?<=[a-z])[A-Z]|(?<=[A-Z]{2})[a-z]|(?<=[A-Za-z])\d|(?<=\d)[A-Za-z]")
_WORDING = re.compile(r"[-_/]|[A-Z](?=[a-z]{3})|[aeiouAEIOU][a-z]{2}|[a-z][aeiou][a-z]")


def is_strong(secret: str) -> bool:
    """Whether no reply could hold this by chance, as one could `x`, `EMPTY` or `not-needed`."""
    mixed = any(map(str.isdigit, secret)) and any(map(str.isalpha, secret))
    return " " not in secret and len(secret) >= (8 if mixed else 16)


def _words(name: str) -> str:
    return _HUMP.sub("_", name).lower()


def is_public_name(name: str) -> bool:
    """Whether this name's value is a label, however random it looks."""
    return bool(_NEVER_SECRET.search(_words(name)))


def is_named_secret(name: str, value: str) -> bool:
    """`password` says that any value is a secret. `…_token` may as well hold `</s>`."""
    if _ALWAYS_SECRET.search(_words(name)):
        return bool(value)
    keylike = is_strong(value) and value.isascii() and value[0] not in "<["
    return keylike and bool(_OFTEN_SECRET.search(_words(name))) and not is_public_name(name)


def has_issued_key(text: str) -> bool:
    """Whether it holds a key in a format that its issuer marks, such as `sk-…`."""
    return bool(_ISSUED.search(text))


def without_issued_keys(text: str, instead: str) -> str:
    return re.sub(rf"(?:{_ISSUED.pattern})[\w.~+/-]*", instead, text)


def tokens_in(text: str) -> list[str]:
    """The parts that look drawn at random: UUIDs, hex, base64 and base64url.

    Random text jolts between cases and digits about every other character. A name such as
    `Qwen3-30B-A3B-FP8` jolts too, but makes up for it with separators and syllables.
    """
    return [
        run
        for run in _RUN.findall(text)
        if has_issued_key(run)
        or _LONG_CODE.search(run)
        or len(_JOLT.findall(run)) - len(_WORDING.findall(run)) >= 3
    ]


def in_environment() -> list[str]:
    values = ((name, value.strip()) for name, value in os.environ.items())
    return [value for name, value in values if is_named_secret(name, value)]


def known_in(text: str, known: Iterable[str]) -> list[str]:
    """Those of the known secrets that the text holds, and not by chance."""
    return [word for word in bare(known) if is_strong(word) and word in text]


def bare(secrets: Iterable[str]) -> set[str]:
    """Each secret, also without a scheme such as `Bearer` before it."""
    return {word for secret in secrets for word in (secret, secret.rpartition(" ")[2])}
