"""OpenAI's chat completions. A response is judged by its body as well as its status (C18)."""

from typing import Any, get_args

import orjson

from gca.engine.log.events import LimitField, Served, Tokens
from gca.engine.log.plan import Model
from gca.engine.models.wires import Asked, Decoded
from gca.engine.models.wires.bodies import (
    as_object,
    count,
    critique_schema,
    label,
    own_cost,
    parse,
    text_in,
    with_fields,
    wording,
)
from gca.engine.models.wires.errors import read_error
from gca.engine.models.wires.finishes import meanings, read_reply
from gca.engine.models.wires.table import Finish, Table
from gca.protocol.steps import Request

_FIRST_CONTENT = b'"content":"'
_GRAVEST_FIRST = get_args(Finish)


class ChatCompletions:
    path = "chat/completions"

    def __init__(self, table: Table) -> None:
        self._table = table
        self._meaning = meanings(table)

    def encode(self, request: Request, model: Model, limit_field: LimitField) -> tuple[bytes, int]:
        fields: dict[str, Any] = {"model": model.model, "messages": request.history}
        if not model.omit_temperature:
            fields["temperature"] = model.temperature_for(request.temperature)
        fields |= model.sampling
        fields[limit_field] = model.max_tokens or request.max_tokens
        if model.json_schema:
            fields["response_format"] = _critique_format(request.about)
        body = with_fields(fields, model.fields)
        return body, body.index(_FIRST_CONTENT) + len(_FIRST_CONTENT)

    def asked(self, body: bytes) -> Asked:
        fields = orjson.loads(body)
        limit = fields.get("max_tokens", fields.get("max_completion_tokens"))
        return Asked(fields["messages"], fields.get("temperature"), limit)

    def decode(self, status: int, body: bytes, model: Model) -> Decoded:
        document = as_object(_first(parse(body)))  # Gemini wraps its errors in a list.
        choice = as_object(_first(document.get("choices")))
        usage = as_object(document.get("usage"))
        tokens = _tokens(usage)
        error = document.get("error") or choice.get("error")
        if self._table.blank_errors and isinstance(error, dict) and not any(error.values()):
            error = None
        if error or not 200 <= status < 300 or document.get("object") == "error":
            found = read_error(self._table, status, error or document, body, model.provider)
        else:
            found = self._read_choice(choice, tokens)
        served = Served(
            label(document.get("model")),
            label(document.get("provider")),
            label(document.get("system_fingerprint")),
        )
        return found._replace(
            tokens=tokens,
            cost=own_cost(usage),
            served=served,
            written=_written(usage),
            tier=label(document.get("service_tier")),
        )

    def _read_choice(self, choice: dict[str, Any], tokens: Tokens | None) -> Decoded:
        message = as_object(choice.get("message"))
        finish, reason = self._finish(choice)
        if message.get("refusal"):
            finish = "blocked"
        shown = message.get("reasoning") or message.get("reasoning_content")
        reasoned = bool(shown or (tokens and tokens.reasoning))
        text = text_in(message.get("content")) if message else None
        return read_reply(finish, reason, text, reasoned, "a chat completion")

    def _finish(self, choice: dict[str, Any]) -> tuple[Finish, str]:
        """The gravest of a choice's finish reasons: its meaning, and its wording."""
        found = self._meaning(wording(choice.get("finish_reason")))
        for path in self._table.native_finish:
            if path[0] in choice:
                native = self._meaning(wording(_at(choice, path)))
                found = min(native, found, key=lambda pair: _GRAVEST_FIRST.index(pair[0]))
        return found


def _critique_format(dimension: str) -> dict[str, Any]:
    schema = critique_schema(dimension, {"type": "integer", "minimum": 1, "maximum": 10})
    named = {"name": "critique", "strict": True, "schema": schema}
    return {"type": "json_schema", "json_schema": named}


def _at(value: Any, path: list[str]) -> Any:
    for key in path:
        value = as_object(value).get(key)
    return value


def _first(value: Any) -> Any:
    return value[0] if type(value) is list and value else value


def _tokens(usage: dict[str, Any]) -> Tokens | None:
    prompt, completion = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
    if not prompt:  # No request has zero tokens, so the server did not count.
        return None
    output = max(completion, count(usage.get("total_tokens")) - prompt)  # Gemini's thinking.
    cached = as_object(usage.get("prompt_tokens_details")).get("cached_tokens")
    reasoning = as_object(usage.get("completion_tokens_details")).get("reasoning_tokens")
    return Tokens(
        prompt,
        min(prompt, count(cached or usage.get("prompt_cache_hit_tokens"))),
        output,
        count(reasoning or usage.get("reasoning_tokens")) or output - completion,
    )


def _written(usage: dict[str, Any]) -> int:
    """By OpenAI's name, or by Anthropic's as gateways pass it on."""
    written = as_object(usage.get("prompt_tokens_details")).get("cache_write_tokens")
    return count(written or usage.get("cache_creation_input_tokens"))
