"""Which endpoint a role calls, and with which key. A key goes only where it was meant to go."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from gca.engine.models.functions import Function, name_of_function
from gca.engine.models.providers import PROVIDERS
from gca.engine.models.secrets import REDACTED, Known, basic_login, redact_url, secrets_in
from gca.engine.models.wires.registry import table_of
from gca.engine.planning.role_settings import Place
from gca.protocol.errors import BadInput
from gca.protocol.names import Role

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[ -~]*")
_OWNERS = {row.key_env: name for name, row in reversed(PROVIDERS.items()) if row.key_env}


@dataclass(frozen=True)
class Endpoint:
    """It lives in memory only. `provider`, `public_url` and `key_env` are what gets stored."""

    provider: str
    public_url: str
    key_env: str | None = None
    base: str = field(default="", repr=False)
    query: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: list[str] = field(default_factory=list, repr=False)
    function: Function | None = None
    """It stands in for a server."""

    @property
    def place(self) -> str:
        """The same for roles that share a server or a function."""
        return name_of_function(self.function) if self.function else self.public_url

    def at(self, path: str) -> str:
        return f"{self.base}/{path}{self.query and '?'}{self.query}"

    def was_stored_as(self, url: str) -> bool:
        """Versions of gca differ in which segments of a path they redact, so any may have been."""
        path = urlsplit(self.base).path.rstrip("/")
        whole = urlsplit(self.public_url)._replace(path=path).geturl()
        pattern = re.escape(url).replace(f"/{REDACTED}", "/[^/?]+")
        return url == self.public_url or bool(re.fullmatch(pattern, whole))


def find_endpoint(
    role: Role, settings: Place, model: str, *, need_key: bool, known: Known, wire: str = ""
) -> Endpoint:
    """`wire` is the one that an evaluation began with. A new one takes its provider's."""
    name = settings.provider
    if name is not None and name not in PROVIDERS:
        raise BadInput(f"There is no provider {name!r}. Choose from: {', '.join(PROVIDERS)}.")
    if settings.base_url is None:
        name = name or _OWNERS.get(settings.api_key_env or "")
        if name is None and (settings.api_key_env or settings.headers):
            raise BadInput(
                f"The {role} has a key or headers, but no endpoint that they are for. Add "
                "--base-url or --provider, or give them to one role: --actor-api-key-env."
            )
        name = name or _default(role, model, need_key)
    url = settings.base_url or PROVIDERS[name or "custom"].url
    if url is None:
        raise BadInput(f"The {role}'s provider has no fixed address. Give --{role}-base-url.")
    parts = _split(role, url)
    host = parts.hostname or ""
    name = name or next((n for n, row in PROVIDERS.items() if row.owns(host)), "custom")
    provider = PROVIDERS[name]

    key_env = settings.api_key_env or (provider.key_env if provider.owns(host) else None)
    key = _key(role, key_env, parts, need_key) if key_env else ""
    table = table_of(wire or provider.wire)
    headers = dict(table.headers)
    login, _, address = parts.netloc.rpartition("@")
    if login:
        headers["authorization"] = f"Basic {basic_login(login)}"
    if key and (key_header := provider.key_header or table.key_header):
        headers[key_header] = key
    elif key:
        headers["authorization"] = f"Bearer {key}"
    secrets = [key] if key else []
    for header, value in settings.headers.items():
        if not (_HEADER_NAME.fullmatch(header) and _HEADER_VALUE.fullmatch(value)):
            raise BadInput(f"One of the {role}'s headers holds a character that HTTP forbids.")
        headers[header.lower()] = value
        secrets += secrets_in(header, value, known)
    public_url, in_url = redact_url(
        parts.geturl(), known._replace(secrets=[*known.secrets, *secrets])
    )
    base = f"{parts.scheme}://{address}{parts.path}"
    return Endpoint(name, public_url, key_env, base, parts.query, headers, secrets + in_url)


def _split(role: Role, url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # A backslash or a space is where URL parsers come to disagree about the host.
    if not usable or not re.fullmatch(r"[!-\[\]-~]+", url.strip()):
        raise BadInput(f"The {role}'s base URL should look like http://localhost:8000/v1.")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions"))


def _default(role: Role, model: str, need_key: bool) -> str:
    """OpenAI or OpenRouter, by the model's vendor and by which key is set."""
    vendor = model.rpartition("/")[0]
    theirs = vendor == "openai" or (not vendor and re.match(r"(ft:|chat)?gpt|o\d", model))
    candidates = ["openai", "openrouter"] if theirs else ["openrouter" if vendor else "openai"]
    keys = [PROVIDERS[name].key_env or "" for name in candidates]
    name = next((n for n, key in zip(candidates, keys, strict=True) if os.environ.get(key)), None)
    if name is None and need_key:
        hint = "" if theirs or vendor else " OpenRouter takes ids of the form vendor/model."
        raise BadInput(
            f"The {role} ({model}) has no endpoint. Set {' or '.join(keys)}, give --base-url or "
            f"--{role}-provider, or try it offline with --simulate.{hint}"
        )
    elsewhere = os.environ.get("OPENAI_BASE_URL")
    if name == "openai" and elsewhere and not elsewhere.startswith("https://api.openai.com/"):
        raise BadInput(
            "OPENAI_BASE_URL is set, so OPENAI_API_KEY may not be OpenAI's. gca does not read that "
            "variable: give --provider openai, or --base-url with --api-key-env."
        )
    return name or candidates[0]


def _key(role: Role, variable: str, url: SplitResult, need_key: bool) -> str:
    key = os.environ.get(variable, "").strip()
    # What was given may be a key by mistake, so it is quoted only if it looks like a name.
    if not _VARIABLE.fullmatch(variable) or not (
        key or (variable.isupper() and len(variable) < 64)
    ):
        raise BadInput("--api-key-env takes the name of a variable that is set, not a key.")
    owner = _OWNERS.get(variable.upper())
    if owner and not (PROVIDERS[owner].owns(url.hostname or "") and url.scheme == "https"):
        raise BadInput(
            f"{variable} is {owner}'s key and will not be sent to {url.scheme}://{url.hostname} "
            f"(the {role}). Put that endpoint's key in a variable of its own."
        )
    if need_key and not key:
        raise BadInput(f"The {role} needs a key, and {variable} is not set.")
    if not _HEADER_VALUE.fullmatch(key):
        raise BadInput(f"{variable} holds a line break or another character that no key has.")
    return key
