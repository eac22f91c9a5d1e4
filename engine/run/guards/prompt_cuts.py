"""Evidence that a server dropped part of a prompt, as Ollama does with no error."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from gca.engine.log import events
from gca.engine.log.plan import Model
from gca.engine.sessions.state import lane_of
from gca.protocol.names import Role
from gca.protocol.steps import Fact, Request

# Tokenisers split text at about these places before they merge anything, so each piece is at least
# one token. Chinese and Japanese have no spaces, and the best tokenisers average under two
# characters a token.
_CJK = r"\u3040-\u30ff\u3400-\u9fff"
_PIECE = re.compile(rf"[^\w\n]?(?:[{_CJK}]{{1,2}}|(?:[^\W{_CJK}]+|')+)|[^\w\s]+")
_PLAIN = (string.ascii_letters + string.digits + string.whitespace).encode()
_TOO_FEW, _TOO_FEW_AT_A_WINDOW = 0.6, 0.95  # Tokens a piece.
_BYTES_A_TOKEN_AT_MOST = 6
_SAME_COUNTS = 3
_COUNTS_TO_BELIEVE = 4
_SURELY_MORE_TOKENS = 100  # Bytes.


class Growth:
    """In one conversation: each agent's last answered request, as its size and counted tokens."""

    def __init__(self, past: Iterable[Fact] = ()) -> None:
        self.last: dict[str, tuple[int, int]] = {}
        for sent, ending in pairwise(event for event in past if lane_of(event) == 0):
            if type(sent) is events.RequestSent:
                self.note(sent, ending)

    def note(self, sent: events.RequestSent, ending: Fact) -> None:
        if sent.lane or type(ending) is not events.ResponseReceived:
            return
        if ending.tokens and ending.outcome in events.ANSWERED:
            self.last[sent.about] = len(sent.body), ending.tokens.input


class CutDetector:
    def __init__(self, earlier_counts: Iterable[tuple[str, int]]) -> None:
        """Each count comes with its model's name."""
        self._counts: defaultdict[str, set[int]] = defaultdict(set)
        self._repeats: dict[Role, tuple[int, set[int]]] = {}
        """Each role's last count, if it was at a window, and the sizes that got it in a row."""
        for model, count in earlier_counts:
            self._counts[model].add(count)

    def evidence(
        self,
        model: Model,
        request: Request,
        sent: events.RequestSent,
        size: int,
        counted: int,
        growth: Growth,
    ) -> str | None:
        """`size` is the whole request's, in bytes."""
        # Some gateways report a constant. Believe a server whose counts have followed its prompts,
        # or whose count is the size of a context window.
        counts = self._counts[model.model]
        believed = len(counts) >= _COUNTS_TO_BELIEVE
        at_window = _at_window(counted)

        if at_window or counted < size / _BYTES_A_TOKEN_AT_MOST:  # The size is a quick first look.
            text, few = request.text, _TOO_FEW_AT_A_WINDOW if at_window else _TOO_FEW
            if counted < few * _most_pieces(text) and counted < few * (pieces := _pieces(text)):
                found = f"{counted} tokens for a prompt of at least {pieces}"
                return found if believed or at_window else None
        if not at_window:
            self._repeats.pop(request.role, None)
        elif self._is_stuck(request.role, counted, size):
            return f"{counted} tokens for each of {_SAME_COUNTS} prompts of different lengths"
        if believed and sent.lane == 0 and request.about in growth.last:
            shorter, before = growth.last[request.about]
            if counted <= before and len(sent.body) > shorter + _SURELY_MORE_TOKENS:
                return f"{counted} tokens, after {before} for a shorter request"
        if not believed:
            counts.add(counted)
        return None

    def _is_stuck(self, role: Role, counted: int, size: int) -> bool:
        last, sizes = self._repeats.get(role, (0, set()))
        sizes = {*sizes, size} if counted == last else {size}
        self._repeats[role] = counted, sizes
        return len(sizes) >= _SAME_COUNTS and max(sizes) - min(sizes) > _SURELY_MORE_TOKENS


def _pieces(text: str) -> int:
    return len(_PIECE.findall(text))


def _most_pieces(text: str) -> int:
    """A bound that is far quicker: each piece starts a word, or holds some other character."""
    data = text.encode()
    return len(data.split()) + len(data.translate(None, _PLAIN))


def _at_window(counted: int) -> bool:
    """Just under a power of two, or just over: Ollama keeps a few tokens, and half of the rest."""
    window = 1 << (counted + 8).bit_length() - 1
    return window >= 256 and counted - window <= 16
