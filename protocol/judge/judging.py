"""Judging one dimension of a transcript (C20, C22)."""

import json

from gca.protocol.judge.critiques import Unscorable, find_json, flaws_in, is_critique
from gca.protocol.rules import Rules
from gca.protocol.stage import Stage
from gca.protocol.steps import (
    CritiqueAccepted,
    CritiqueRejected,
    JudgingFailed,
    Message,
    Request,
    Script,
)


def judge(stage: Stage, dimension: str, transcript: str) -> Script[None]:
    try:
        yield from _attempts(stage, dimension, transcript)
    except Unscorable as error:
        yield JudgingFailed(dimension=dimension, code=error.code, reason=str(error))


def _attempts(stage: Stage, dimension: str, transcript: str) -> Script[None]:
    rules, prompt = stage.rules, stage.judge_prompts[dimension]
    history = [Message(role="user", content=transcript)]
    if stage.families["judge"].judge_role == "system":
        history.insert(0, Message(role="system", content=""))
    for attempt, temperature in enumerate(rules.temperatures, 1):
        sent = attempt, temperature, rules.judge_tokens, prompt, history
        reply = yield Request("judge", dimension, *sent, language=stage.language)
        if reply.blocked:
            yield CritiqueRejected(dimension=dimension, attempt=attempt, reason="blocked")
            continue
        value = find_json(reply.text)
        if not value:
            repaired = yield _repair_request(stage, dimension, attempt, reply.text)
            value = find_json(repaired.text)
        if value and is_critique(value):
            flaws = json.dumps(flaws_in(value, dimension))
            yield CritiqueAccepted(dimension=dimension, flaws=flaws)
            return
        yield CritiqueRejected(
            dimension=dimension, attempt=attempt, reason="wrong shape" if value else "unreadable"
        )
    raise Unscorable("attempts_used", f"the judge gave no usable critique in {attempt} attempts")


def _repair_request(stage: Stage, dimension: str, attempt: int, broken: str) -> Request:
    before, _, after = stage.prompts.repair.partition("{reply}")
    history = [Message(role="user", content=broken + after)]
    limit = stage.rules.judge_tokens
    return Request("judge", dimension, attempt, 0, limit, before, history, repair=True)


def recite_critique(dimension: str, flaws: str) -> Script[None]:
    """Accept a critique that was given elsewhere."""
    yield CritiqueAccepted(dimension=dimension, flaws=flaws)


def probe(rules: Rules) -> Script[None]:
    """A few words to the judge, with a critique's settings. Logs replay them, so they stay so."""
    history = [Message(role="user", content="Reply with the word OK.")]
    yield Request("judge", "probe", 1, rules.temperatures[0], rules.judge_tokens, "", history)
