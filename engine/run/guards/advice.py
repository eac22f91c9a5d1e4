"""The flags that cure a stopped run, as they are to be typed."""

import shlex
from collections.abc import Iterable

from gca.engine.log.events import ResponseReceived
from gca.engine.run.receiving import Landing
from gca.protocol.names import Role

ANYWAY = "To go on regardless, resume with --keep-going."
_ROOM_TO_REASON = 4096


def reasoning_off(role: Role) -> str:
    chat, claude = '{"reasoning_effort": "none"}', '{"thinking": {"type": "disabled"}}'
    return f"--{role}-extra '{chat}' (for Claude, '{claude}')"


def higher_limit(role: Role, limit: int) -> str:
    return f"--{role}-max-tokens {max(2 * limit, _ROOM_TO_REASON)}"


def accepting(reasons: Iterable[str]) -> str:
    return " ".join(f"--accept-finish {shlex.quote(reason)}" for reason in reasons)


def for_refusal(role: Role, landing: Landing) -> str:
    """What to change, if an error is about a setting that every request to the role has."""
    if landing.highest_limit:
        return f"Start again, off-protocol, with --{role}-max-tokens {landing.highest_limit}."
    if isinstance(landing.event, ResponseReceived) and landing.event.code == "no_temperature":
        return (
            f"If it takes one once its reasoning is off, start again with {reasoning_off(role)}. "
            f"Otherwise run it off-protocol, with --{role}-omit-temperature."
        )
    return ""


def for_overflow(role: Role) -> str:
    advice = f"Give the model a longer context, or start again with another --{role}."
    if role == "judge":
        advice += (
            " The context must hold the token limit too: off-protocol, --judge-max-tokens 2048 "
            "leaves more room for the prompt."
        )
    return advice
