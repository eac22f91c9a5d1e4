"""Anthropic's Messages API, with prompt caching.

Each of the protocol's messages is one text block. The API does not say how it joins the blocks of a
message, so a split might change what the model reads.

An agent's next request is its last one, its own line, and what it has heard since. So a breakpoint
on the last block is found again two blocks back, well inside the cache's look-back of 20. A judge's
request is the start of no other, and is not written.
"""

import json
from typing import Any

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
from gca.engine.models.wires.table import Table
from gca.protocol.steps import Message, Request

_FIRST_TEXT = b'"text":"'
_THINKING = ("thinking", "redacted_thinking")
_SEVERITY = {"enum": list(range(1, 11))}  # The API takes no `minimum`.


class Messages:
    path = "messages"

    def __init__(self, table: Table) -> None:
        self._table = table
        self._meaning = meanings(table)

    def encode(self, request: Request, model: Model, limit_field: LimitField) -> tuple[bytes, int]:
        turns: list[dict[str, Any]] = [
            {"role": message["role"], "content": [{"type": "text", "text": message["content"]}]}
            for message in request.history
        ]
        if request.role != "judge":
            turns[-1]["content"][0]["cache_control"] = {"type": "ephemeral"}
        fields: dict[str, Any] = {"model": model.model}
        if turns[0]["role"] == "system":
            fields["system"] = turns.pop(0)["content"]
        fields["messages"] = turns
        if not model.omit_temperature:
            fields["temperature"] = model.temperature_for(request.temperature)
        fields |= model.sampling
        fields["max_tokens"] = model.max_tokens or request.max_tokens
        extra = _with_schema(model.fields, request.about) if model.json_schema else model.fields
        body = with_fields(fields, extra)
        return body, body.index(_FIRST_TEXT) + len(_FIRST_TEXT)

    def asked(self, body: bytes) -> Asked:
        fields = orjson.loads(body)
        system = [{"role": "system", "content": fields["system"]}] if "system" in fields else []
        messages = [
            Message(role=turn["role"], content=text_in(turn["content"]))
            for turn in system + fields["messages"]
        ]
        return Asked(messages, fields.get("temperature"), fields["max_tokens"])

    def decode(self, status: int, body: bytes, model: Model) -> Decoded:
        document = as_object(parse(body))
        usage = as_object(document.get("usage"))
        written = count(usage.get("cache_creation_input_tokens"))
        tokens = _tokens(usage, written)
        if (error := document.get("error")) or not 200 <= status < 300:
            found = read_error(self._table, status, error or document, body, model.provider)
        else:
            found = self._read_message(document, tokens)
        return found._replace(
            tokens=tokens,
            cost=own_cost(usage),
            served=Served(label(document.get("model")), label(document.get("provider"))),
            written=written,
            tier=label(usage.get("service_tier")),
        )

    def _read_message(self, message: dict[str, Any], tokens: Tokens | None) -> Decoded:
        finish, reason = self._meaning(wording(message.get("stop_reason")))
        text, reasoned = None, bool(tokens and tokens.reasoning)
        if type(blocks := message.get("content")) is list:
            text = text_in(blocks)
            reasoned |= any(as_object(block).get("type") in _THINKING for block in blocks)
        return read_reply(finish, reason, text, reasoned, "a message of the Messages API")


def _with_schema(fields: str, dimension: str) -> str:
    """The schema shares `output_config` with a user's `effort`."""
    given = json.loads(fields)
    form = {"type": "json_schema", "schema": critique_schema(dimension, _SEVERITY)}
    given["output_config"] = as_object(given.get("output_config")) | {"format": form}
    return json.dumps(given, separators=(",", ":"))


def _tokens(usage: dict[str, Any], written: int) -> Tokens | None:
    """`input_tokens` leaves out what was read from the cache, and what was written to it."""
    cached = count(usage.get("cache_read_input_tokens"))
    prompt = count(count(usage.get("input_tokens")) + cached + written)
    if not prompt:  # No request has zero tokens, so the server did not count.
        return None
    thinking = as_object(usage.get("output_tokens_details")).get("thinking_tokens")
    return Tokens(prompt, cached, count(usage.get("output_tokens")), count(thinking))
