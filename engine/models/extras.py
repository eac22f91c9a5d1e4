"""A user's extra request fields, less those that would change the protocol's settings (C17)."""

import re
from collections.abc import Container, Mapping
from typing import Any

from gca.protocol.errors import BadInput

SAMPLING = re.compile(
    r"seed|dynatemp.*|top_?[pka]|top_n_sigma|min_p|typical_p|tfs_z|mirostat.*"
    r"|xtc_.*|dry_.*|do_sample|.*_penalty|repeat_last_n",
    re.IGNORECASE,
)
"""The fields that a role's `sampling` may set, which puts it on a scale of its own."""

# What the providers' chat endpoints call the model, the prompt, sampling and the reply's bounds.
_PROTOCOLS_OWN = re.compile(
    rf"{SAMPLING.pattern}|models?|messages|prompt|system|route|preset|plugins|transforms|n|best_of"
    r"|stream.*|temperature|temp|samplers|use_beam_search|logit.*|bad_words"
    r"|(max|min)_?(new_|completion_|output_?)?tokens|(n|num)_predict|ignore_eos|stop.*|verbosity"
    r"|response_format|json_schema|grammar|regex|ebnf|guided_.*|structured_outputs|prediction"
    r"|allowed_token_ids|truncate_prompt_tokens|tools?|tool_choice|functions?|function_call"
    r"|chat_template|continue_final_message|web_search_options|enable_search",
    re.IGNORECASE,
)
_REASONING = re.compile(r"reason|think", re.IGNORECASE)
_MAX_DEPTH = 10


def split_extras(
    extra: Mapping[str, Any], reserved: Container[str] = (), path: str = ""
) -> tuple[dict[str, Any], list[str]]:
    """The fields that may be sent, and the names of those that may not. A wire may reserve more."""
    if path.count(".") > _MAX_DEPTH:
        raise BadInput(f"Extra request fields may nest {_MAX_DEPTH} levels deep at most.")
    kept, dropped = {}, []
    for name, value in extra.items():
        if _PROTOCOLS_OWN.fullmatch(name) or path + name in reserved:
            dropped.append(path + name)
        elif isinstance(value, dict) and not _REASONING.search(name) and name != "metadata":
            # Gateways unwrap objects such as `extra_body` and `options` into the request.
            kept[name], inner = split_extras(value, reserved, f"{path}{name}.")
            dropped += inner
        else:
            kept[name] = value
    return kept, dropped
